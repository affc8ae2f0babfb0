(method_declaration name: (_) @name body: (_) @body) @function
(method_declaration name: (_) @name !body) @declaration
(constructor_declaration name: (_) @name body: (_) @body) @function
(local_function_statement name: (_) @name body: (_) @body) @function
(property_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(delegate_declaration name: (_) @name) @type
(field_declaration (modifier ["const" "static"]) (variable_declaration (variable_declarator name: (_) @name))) @constant

(invocation_expression function: [
  (identifier) @call
  (generic_name (identifier) @call)
  (member_access_expression expression: _ @receiver name: [(identifier) @call (generic_name (identifier) @call)])
  (conditional_access_expression condition: (_) @receiver (member_binding_expression name: (identifier) @call))])
(object_creation_expression type: [(identifier) @call (generic_name (identifier) @call)])
(base_list (_) @base)
(identifier) @use
(member_access_expression expression: (identifier) @receiver name: (identifier) @use)

(parameter type: (_) @of name: (_) @variable)
(variable_declaration type: (_) @of (variable_declarator name: (_) @variable))
(variable_declarator name: (_) @variable (object_creation_expression type: (_) @of))
(field_declaration (variable_declaration type: (_) @of (variable_declarator name: (_) @field)))
(method_declaration returns: (_) @returns)
(property_declaration type: (_) @returns)

(namespace_declaration name: (_) @module) @package
(file_scoped_namespace_declaration name: (_) @module) @package
(using_directive !name (_) @module) @everything
