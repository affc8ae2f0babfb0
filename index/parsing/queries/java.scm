(method_declaration name: (_) @name body: (_) @body) @function
(method_declaration name: (_) @name !body) @declaration
(constructor_declaration name: (_) @name body: (_) @body) @function
(class_declaration name: (_) @name body: (_) @body) @class
(record_declaration name: (_) @name body: (_) @body) @class
(interface_declaration name: (_) @name body: (_) @body) @type
(enum_declaration name: (_) @name body: (_) @body) @type
(annotation_type_declaration name: (_) @name body: (_) @body) @type
(field_declaration (modifiers "static") declarator: (variable_declarator name: (_) @name)) @constant
(constant_declaration declarator: (variable_declarator name: (_) @name)) @constant

(method_invocation !object name: (_) @call)
(method_invocation object: (_) @receiver name: (_) @call)
(method_reference . (_) @receiver (identifier) @call .)
(object_creation_expression type: [(type_identifier) @call (generic_type (type_identifier) @call)])
(superclass (_) @base)
(type_list (_) @base)
(primary_expression/identifier) @use
(type_identifier) @use
(field_access object: (identifier) @receiver field: (_) @use)

(formal_parameter type: (_) @of name: (_) @variable)
(local_variable_declaration type: (_) @of declarator: (variable_declarator name: (_) @variable))
(variable_declarator name: (_) @variable value: (object_creation_expression type: (_) @of))
(enhanced_for_statement type: (_) @of name: (_) @variable)
(field_declaration type: (_) @of declarator: (variable_declarator name: (_) @field))
(method_declaration type: (_) @returns)

(import_declaration (scoped_identifier scope: (_) @module name: (_) @imported) .)
(package_declaration [(identifier) (scoped_identifier)] @module) @package
(import_declaration (_) @module (asterisk) @everything)
