(class_specifier name: (type_identifier) @name body: (_) @body) @class
(alias_declaration name: (_) @name) @type
(field_declaration declarator: (function_declarator) @declarator) @declaration
(field_declaration (storage_class_specifier) declarator: (field_identifier) @name) @constant

(call_expression function: [
  (template_function name: (_) @call)
  (qualified_identifier scope: (_) @receiver name: (identifier) @call)
  (qualified_identifier name: (qualified_identifier scope: (_) @receiver name: (identifier) @call))])
(new_expression type: (type_identifier) @call)
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(qualified_identifier scope: (_) @receiver name: (identifier) @use)

(field_declaration type: (_) @of declarator: [(field_identifier) @field (_ (field_identifier) @field)])
