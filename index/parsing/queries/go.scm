(function_declaration name: (_) @name body: (_)? @body) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name body: (_)? @body) @function
(method_elem name: (_) @name) @declaration
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(const_spec name: (identifier) @name) @constant
(var_spec name: (identifier) @name) @constant

(call_expression function: [(identifier) @call (selector_expression operand: (_) @receiver field: (_) @call)])
(field_declaration !name type: (_) @base)
(_expression/identifier) @use
(type_identifier) @use
(qualified_type package: (_) @receiver name: (_) @use)
(selector_expression operand: (identifier) @receiver field: (_) @use)

(parameter_declaration name: (_) @variable type: (_) @of)
(field_declaration name: (_) @field type: (_) @of)
(var_spec name: (identifier) @variable type: (_) @of)
(short_var_declaration left: (expression_list (identifier) @variable))
(short_var_declaration
  left: (expression_list . (identifier) @variable)
  right: (expression_list . [
    (call_expression function: (_) @of)
    (composite_literal type: (_) @of)
    (unary_expression operand: (composite_literal type: (_) @of))]))
(function_declaration result: (_) @returns)
(method_declaration result: (_) @returns)

(import_spec !name path: (_) @module)
(import_spec name: (package_identifier) @alias path: (_) @module)
(import_spec name: (dot) @everything path: (_) @module)
