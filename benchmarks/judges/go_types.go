// The Go type checker's view of a module, as __init__.py describes it.
package main

import (
	"encoding/json"
	"errors"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

type judge struct {
	root, module string
	files        *token.FileSet
	standard     types.Importer
	packages     map[string]*types.Package
	Definitions  [][]any `json:"definitions"`
	References   [][]any `json:"references"`
}

// Import checks a package of the module, once. Other modules are not needed, and not fetched.
func (j *judge) Import(path string) (*types.Package, error) {
	if checked, ok := j.packages[path]; ok {
		return checked, nil
	}
	folder, isOurs := strings.CutPrefix(path+"/", j.module+"/")
	if !isOurs {
		if strings.Contains(strings.Split(path, "/")[0], ".") {
			return nil, errors.New("another module")
		}
		return j.standard.Import(path)
	}
	listing, err := build.ImportDir(filepath.Join(j.root, folder), 0)
	if err != nil {
		return nil, err
	}
	var trees []*ast.File
	for _, name := range listing.GoFiles {
		tree, _ := parser.ParseFile(j.files, filepath.Join(listing.Dir, name), nil, 0)
		trees = append(trees, tree)
	}
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
	config := types.Config{Importer: j, Error: func(error) {}}
	j.packages[path], _ = config.Check(path, j.files, trees, info)
	for _, tree := range trees {
		j.read(tree, info)
	}
	return j.packages[path], nil
}

func (j *judge) place(at token.Pos) (string, int) {
	position := j.files.Position(at)
	file, _ := filepath.Rel(j.root, position.Filename)
	return filepath.ToSlash(file), position.Line
}

func (j *judge) define(name *ast.Ident, node ast.Node, kind string) {
	file, line := j.place(name.Pos())
	_, first := j.place(node.Pos())
	_, last := j.place(node.End())
	j.Definitions = append(j.Definitions, []any{file, line, first, last, kind})
}

func (j *judge) refer(from, to token.Pos, kind string) {
	file, line := j.place(from)
	if target, targetLine := j.place(to); to.IsValid() && !strings.HasPrefix(target, "..") {
		j.References = append(j.References, []any{file, line, target, targetLine, kind})
	}
}

func (j *judge) read(tree *ast.File, info *types.Info) {
	called := map[ast.Expr]bool{}
	var function ast.Node = tree.Name
	ast.Inspect(tree, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			function = node
			j.define(node.Name, node, "function")
		case *ast.InterfaceType:
			for _, method := range node.Methods.List {
				for _, name := range method.Names {
					j.define(name, method, "function")
				}
			}
		case *ast.TypeSpec:
			j.define(node.Name, node, "type")
		case *ast.ValueSpec:
			if node.Pos() > function.End() {
				j.define(node.Names[0], node, "value")
			}
		case *ast.CallExpr:
			called[node.Fun] = true
		case *ast.SelectorExpr:
			called[node.Sel] = called[node]
		case *ast.Ident:
			if object := info.Uses[node]; object != nil {
				_, isFunction := object.(*types.Func)
				kind := map[bool]string{true: "call", false: "use"}[isFunction && called[node]]
				j.refer(node.Pos(), object.Pos(), kind)
			}
		}
		return true
	})
}

// linkMethods ties each type to its methods, and each method of an interface to those that fill it.
func (j *judge) linkMethods() {
	var all []*types.Named
	for _, checked := range j.packages {
		for _, name := range checked.Scope().Names() {
			object, isType := checked.Scope().Lookup(name).(*types.TypeName)
			if isType && !object.IsAlias() {
				all = append(all, object.Type().(*types.Named))
			}
		}
	}
	for _, named := range all {
		for method := range named.Methods() {
			j.refer(named.Obj().Pos(), method.Pos(), "member")
		}
		for _, other := range all {
			contract, ok := other.Underlying().(*types.Interface)
			if ok && types.Implements(types.NewPointer(named), contract) {
				for method := range contract.Methods() {
					body, _, _ := types.LookupFieldOrMethod(named, true, method.Pkg(), method.Name())
					if body != nil {
						j.refer(method.Pos(), body.Pos(), "use")
					}
				}
			}
		}
	}
}

func main() {
	root, _ := filepath.Abs(os.Args[1])
	manifest, _ := os.ReadFile(filepath.Join(root, "go.mod"))
	j := judge{root: root, files: token.NewFileSet(), packages: map[string]*types.Package{}}
	j.module = string(regexp.MustCompile(`(?m)^module\s+(\S+)`).FindSubmatch(manifest)[1])
	j.standard = importer.ForCompiler(j.files, "source", nil)
	filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if entry.IsDir() {
			j.Import(j.module + filepath.ToSlash(strings.TrimPrefix(path, root)))
		}
		return nil
	})
	j.linkMethods()
	json.NewEncoder(os.Stdout).Encode(j)
}
