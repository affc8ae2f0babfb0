(function_definition name: (_) @name body: (_) @body) @function
(class_definition name: (_) @name body: (_) @body) @class
(assignment left: (identifier) @name) @constant
(type_alias_statement left: (type (identifier) @name)) @type

(call function: [(identifier) @call (attribute object: (_) @receiver attribute: (_) @call)])
(decorator [(identifier) @call (attribute object: (_) @receiver attribute: (_) @call)])
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @base))
(primary_expression/identifier) @use
(attribute object: (identifier) @receiver attribute: (_) @use)

(parameters (identifier) @variable)
(default_parameter name: (identifier) @variable)
(for_statement left: (identifier) @variable)
(typed_parameter (identifier) @variable type: (_) @of)
(typed_default_parameter name: (_) @variable type: (_) @of)
(assignment left: (identifier) @variable type: (_) @of)
(assignment left: (identifier) @variable right: [(call function: (_) @of) (attribute) @of])
(assignment left: (attribute attribute: (_) @field) type: (_) @of)
(assignment left: (attribute attribute: (_) @field) right: [(call function: (_) @of) (identifier) @of])
(as_pattern (call function: (_) @of) alias: (as_pattern_target (identifier) @variable))
(function_definition return_type: (_) @returns)

(import_statement name: (dotted_name . (identifier) @module @alias))
(import_statement name: (aliased_import name: (_) @module alias: (_) @alias))
(import_from_statement module_name: (_) @module name: (dotted_name) @imported)
(import_from_statement module_name: (_) @module name: (aliased_import name: (_) @imported alias: (_) @alias))
(import_from_statement module_name: (_) @module (wildcard_import) @everything)
