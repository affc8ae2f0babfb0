(function_declaration name: (_) @name body: (_)? @body) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name body: (_)? @body) @function
(method_elem name: (_) @name) @declaration
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(const_spec name: (identifier) @name) @constant
(var_spec name: (identifier) @name) @constant

(call_expression function: [(identifier) @call (selector_expression operand: (_) @receiver field: (_) @call)])
(field_declaration !name type: (_) @base)
(interface_type (type_elem (_) @base))
(type_spec type: [(slice_type) (map_type)] @base)
(type_alias type: (_) @base)
(_expression/identifier) @use
(type_identifier) @use
(qualified_type package: (_) @receiver name: (_) @use)
(selector_expression operand: (identifier) @receiver field: (_) @use)

(parameter_declaration name: (_) @variable type: (_) @of)
(field_declaration name: (_) @field type: (_) @of)
(variadic_parameter_declaration name: (_) @variable)
(var_spec name: (identifier) @variable type: (_) @of)
(short_var_declaration left: (expression_list (identifier) @variable))
(range_clause left: (expression_list (identifier) @variable))
(range_clause left: (expression_list (_) (identifier) @variable) right: (_) @each)
(type_switch_statement alias: (expression_list (identifier) @variable))
; As in `sync.OnceValue(func() *T {...})`.
(var_spec name: (identifier) @variable value: (_ (call_expression arguments: (_ . (func_literal result: (_) @of)))))
(var_spec . name: (identifier) @variable value: (expression_list . (_) @value))
(short_var_declaration left: (expression_list . (identifier) @variable) right: (expression_list . (_) @value))
(short_var_declaration
  left: (expression_list . (identifier) @variable)
  right: (expression_list . [
    (composite_literal type: (_) @of)
    (unary_expression operand: (composite_literal type: (_) @of))
    (call_expression arguments: (argument_list . [(slice_type) (map_type)] @of))]))
(function_declaration result: [(_simple_type) @returns (parameter_list . (parameter_declaration type: (_) @returns))])
(method_declaration result: [(_simple_type) @returns (parameter_list . (parameter_declaration type: (_) @returns))])
(method_elem result: [(_simple_type) @returns (parameter_list . (parameter_declaration type: (_) @returns))])

(import_spec !name path: (_) @module)
(import_spec name: (package_identifier) @alias path: (_) @module)
(import_spec name: (dot) @everything path: (_) @module)
