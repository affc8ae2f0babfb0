(function_item name: (_) @name body: (_) @body) @function
(function_signature_item name: (_) @name) @declaration
(macro_definition name: (_) @name) @macro
(struct_item name: (_) @name) @type
(enum_item name: (_) @name) @type
(union_item name: (_) @name) @type
(trait_item name: (_) @name) @type
(type_item name: (_) @name) @type
(const_item name: (_) @name) @constant
(static_item name: (_) @name) @constant
(impl_item type: (_) @owner) @extension

(call_expression function: [
  (identifier) @call
  (field_expression value: (_) @receiver field: (_) @call)
  (scoped_identifier path: (_) @receiver name: (_) @call)
  (generic_function function: (identifier) @call)])
(macro_invocation macro: (identifier) @call)
(token_tree (identifier) @use)
(_expression/identifier) @use
(type_identifier) @use
(scoped_identifier path: (identifier) @receiver name: (_) @use)

(parameter pattern: (identifier) @variable type: (_) @of)
(field_declaration name: (_) @field type: (_) @of)
(let_declaration pattern: (identifier) @variable type: (_)? @of)
(let_declaration pattern: (identifier) @variable value: [
  (call_expression function: (_) @value)
  (try_expression (call_expression function: (_) @value))
  (struct_expression name: (_) @of)])
(for_expression pattern: (identifier) @variable value: (_) @each)
(closure_parameters (identifier) @variable)
(tuple_pattern (identifier) @variable)
(function_item return_type: (_) @returns)

(use_declaration argument: (scoped_identifier path: (_) @module name: (_) @imported))
(use_as_clause path: (scoped_identifier path: (_) @module name: (_) @imported) alias: (_) @alias)
(scoped_use_list path: (_) @module list: (use_list [
  (identifier) @imported
  (use_as_clause path: (identifier) @imported alias: (_) @alias)]))
(use_list (scoped_identifier path: (_) @module name: (_) @imported))
(use_wildcard (_) @module) @everything
(mod_item name: (_) @module !body)
