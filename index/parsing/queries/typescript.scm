(abstract_class_declaration name: (_) @name body: (_) @body) @class
(interface_declaration name: (_) @name body: (_) @body) @type
(enum_declaration name: (_) @name body: (_) @body) @type
(type_alias_declaration name: (_) @name) @type
(internal_module name: (identifier) @name body: (_) @body) @namespace
(public_field_definition name: (_) @name value: (arrow_function body: (_) @body)) @function
(function_signature name: (_) @name) @declaration
(method_signature name: (_) @name) @declaration
(abstract_method_signature name: (_) @name) @declaration

(extends_clause value: (_) @base)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)
(type_alias_declaration value: (_) @base)
(type_identifier) @use
(nested_type_identifier module: (_) @receiver name: (_) @use)
(type_query (identifier) @use)

; The parameters of a mere function type are not variables of the function that mentions it.
(_ parameters: (formal_parameters (_ pattern: (identifier) @variable type: (_)? @of)) body: (_))
(type_alias_declaration value: (function_type parameters: (formal_parameters (_ pattern: (identifier) @variable type: (_) @of))))
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @field type: (_) @of)
(variable_declarator name: (identifier) @variable type: (_) @of)
(public_field_definition name: (_) @field type: (_) @of)
(public_field_definition name: (_) @field value: (_) @value)
(property_signature name: (property_identifier) @field type: (_) @of)
(variable_declarator name: (identifier) @variable value: (as_expression (_) (_) @of .))
(type_parameter name: (_) @variable constraint: (_)? @of)
(arrow_function return_type: (_) @returns)
(method_signature return_type: (_) @returns)
(function_declaration return_type: (_) @returns)
(method_definition return_type: (_) @returns)
