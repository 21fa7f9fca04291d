package main

import (
	"errors"
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// exported returns a sorted line for each name that another module can use.
func exported(dir, pattern string) ([]string, error) {
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes}, pattern)
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, errors.New("the module does not compile")
	}
	var lines []string
	for _, p := range loaded {
		if p.Name == "main" || slices.Contains(strings.Split(p.PkgPath, "/"), "internal") {
			continue
		}
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				for _, line := range describe(object) {
					lines = append(lines, strings.TrimPrefix(p.PkgPath, "github.com/labspec/labspec/")+": "+line)
				}
			}
		}
	}
	slices.Sort(lines)
	return lines, nil
}

func describe(object types.Object) []string {
	name := object.Name()
	switch object := object.(type) {
	case *types.Const:
		if object.Type() == types.Typ[types.UntypedInt] { // a version, which may rise
			return []string{"const " + name + " untyped int"}
		}
		return []string{fmt.Sprintf("const %s %s = %s", name, spell(object.Type()), object.Val())}
	case *types.Func:
		return []string{"func " + name + signature(object.Signature())}
	case *types.TypeName:
		if object.IsAlias() {
			return []string{"type " + name + " = " + spell(types.Unalias(object.Type()))}
		}
		return describeType(name, object.Type())
	}
	return []string{"var " + name + " " + spell(object.Type())}
}

func describeType(name string, t types.Type) []string {
	var lines []string
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		lines = append(fields(name, underlying), "type "+name+" struct")
	case *types.Interface:
		// One line, because a new method breaks those who implement it.
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name()+signature(method.Signature()))
		}
		return []string{"type " + name + " interface{" + strings.Join(methods, "; ") + "}"}
	case *types.Signature:
		lines = []string{"type " + name + " func" + signature(underlying)}
	default:
		lines = []string{"type " + name + " " + spell(underlying)}
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if f := method.Obj().(*types.Func); f.Exported() {
			receiver := name
			if types.NewMethodSet(t).Lookup(f.Pkg(), f.Name()) == nil {
				receiver = "*" + name
			}
			lines = append(lines, "method ("+receiver+") "+f.Name()+signature(f.Signature()))
		}
	}
	return lines
}

func fields(name string, s *types.Struct) []string {
	var lines []string
	for i := range s.NumFields() {
		field := s.Field(i)
		if inner, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() && !field.Exported() {
			lines = append(lines, fields(name, inner)...)
		}
		if !field.Exported() {
			continue
		}
		line := "field " + name + "." + field.Name() + " " + spell(field.Type())
		if key, _, _ := strings.Cut(reflect.StructTag(s.Tag(i)).Get("json"), ","); key != "" && key != "-" {
			line += " json:" + key
		}
		lines = append(lines, line)
	}
	return lines
}

// signature leaves out the parameters' names, which may change.
func signature(s *types.Signature) string {
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(0, nil, "", v.Type()))
		}
		return types.NewTuple(vars...)
	}
	return strings.TrimPrefix(spell(types.NewSignatureType(nil, nil, nil, unnamed(s.Params()), unnamed(s.Results()), s.Variadic())), "func")
}

func spell(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }
