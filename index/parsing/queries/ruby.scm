(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
(class name: [(constant) @name (scope_resolution name: (_) @name)]) @class
(module name: [(constant) @name (scope_resolution name: (_) @name)]) @namespace
(assignment left: (constant) @name) @constant

(call !receiver method: (identifier) @call)
(call receiver: (_) @receiver method: (identifier) @call)
(superclass (_) @base)
(call method: (identifier) @_mixin arguments: (argument_list (_) @base) (#any-of? @_mixin "include" "extend" "prepend"))
; A bare word is a local variable or a call without parentheses.
(_variable/identifier) @use
(constant) @use
(scope_resolution scope: (_) @receiver name: (_) @use)

(method_parameters (identifier) @variable)
(block_parameters (identifier) @variable)
(assignment left: (identifier) @variable)
(assignment
  left: [(identifier) @variable (instance_variable) @field]
  right: (call receiver: [(constant) (scope_resolution)] @of))

(call
  method: (identifier) @_require
  arguments: (argument_list (string) @module)
  (#any-of? @_require "require" "require_relative")) @everything
