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
(type_identifier) @use

(required_parameter pattern: (identifier) @variable type: (_)? @of)
(optional_parameter pattern: (identifier) @variable type: (_)? @of)
(required_parameter (accessibility_modifier) pattern: (identifier) @field type: (_) @of)
(variable_declarator name: (identifier) @variable type: (_) @of)
(public_field_definition name: (_) @field type: (_) @of)
(public_field_definition name: (_) @field value: (new_expression constructor: (_) @of))
(function_declaration return_type: (_) @returns)
(method_definition return_type: (_) @returns)
