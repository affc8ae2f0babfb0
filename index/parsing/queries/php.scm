(function_definition name: (_) @name body: (_) @body) @function
(method_declaration name: (_) @name body: (_) @body) @function
(method_declaration name: (_) @name !body) @declaration
(class_declaration name: (_) @name body: (_) @body) @class
(interface_declaration name: (_) @name body: (_) @body) @type
(trait_declaration name: (_) @name body: (_) @body) @type
(enum_declaration name: (_) @name body: (_) @body) @type
(const_declaration (const_element . (name) @name)) @constant

(function_call_expression function: [(name) @call (qualified_name (name) @call)])
(member_call_expression object: (_) @receiver name: (name) @call)
(nullsafe_member_call_expression object: (_) @receiver name: (name) @call)
(scoped_call_expression scope: (_) @receiver name: (name) @call)
(object_creation_expression [(name) @call (qualified_name (name) @call)])
(base_clause (_) @base)
(class_interface_clause (_) @base)
(use_declaration (name) @base)
(primary_expression/name) @use
(named_type (name) @use)
(class_constant_access_expression . (_) @receiver (name) @use)

(simple_parameter type: (_) @of name: (_) @variable)
(property_promotion_parameter type: (_) @of name: (variable_name (name) @field))
(property_declaration type: (_) @of (property_element name: (variable_name (name) @field)))
(assignment_expression
  left: [(variable_name) @variable (member_access_expression name: (name) @field)]
  right: [(object_creation_expression [(name) (qualified_name)] @of) (variable_name) @of])
(method_declaration return_type: (_) @returns)

(namespace_definition name: (_) @module) @package
(namespace_use_declaration (namespace_name) @module (namespace_use_group (namespace_use_clause . (name) @imported)))
(namespace_use_clause . (name) @imported @module)
(namespace_use_clause (qualified_name prefix: (namespace_name) @module (name) @imported) alias: (_)? @alias)
