; A name lies deep inside its declarator: outline.py follows @declarator down to it.
(function_definition declarator: (_) @declarator body: (_) @body) @function
(declaration declarator: [(function_declarator) (pointer_declarator declarator: (function_declarator))] @declarator) @declaration
(declaration declarator: [(identifier) (init_declarator) (array_declarator)] @declarator) @constant
(type_definition declarator: (_) @declarator) @type
(struct_specifier name: (type_identifier) @name body: (_) @body) @type
(union_specifier name: (type_identifier) @name body: (_) @body) @type
(enum_specifier name: (type_identifier) @name body: (_) @body) @type
(enumerator name: (_) @name) @constant
(preproc_def name: (_) @name value: (_)) @constant
(preproc_function_def name: (_) @name) @function

(call_expression function: [(identifier) @call (field_expression argument: (_) @receiver field: (field_identifier) @call)])
(expression/identifier) @use
(type_identifier) @use

(parameter_declaration type: (_) @of declarator: [(identifier) @variable (_ (identifier) @variable)])
(declaration type: (_) @of declarator: [
  (identifier) @variable
  (init_declarator declarator: [(identifier) @variable (_ (identifier) @variable)])])

(preproc_include path: (_) @module) @everything
