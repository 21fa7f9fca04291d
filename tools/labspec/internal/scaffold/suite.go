package scaffold

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
)

// A suite is how the experiment's test files fit into their package.
type suite struct {
	Name, Package string
	// Kind is the experiment's package.
	Kind string
	// SuiteConstraint keeps our RunSpecs out of the builds in which the package has its own.
	SuiteConstraint string
	// Dot imports Ginkgo and Gomega as usual, unless their names could clash with the package's.
	Dot, Ginkgo, Gomega string
	// exists says that the package calls RunSpecs already, which Ginkgo allows once.
	exists bool
}

func inspectPackage(dir, name string) (suite, error) {
	s := suite{Name: name, Package: strings.ReplaceAll(name, "-", "") + "_test", Dot: ". "}
	if !token.IsIdentifier(s.Package) {
		s.Package = "experiment" + s.Package
	}
	entries, _ := os.ReadDir(dir) // a folder that cannot be read fails when it is written to
	var elsewhere []string
	for _, entry := range entries {
		if entry.IsDir() || !strings.HasSuffix(entry.Name(), ".go") || strings.ContainsAny(entry.Name()[:1], "._") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, entry.Name()), nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return suite{}, fmt.Errorf("the package there does not compile: %w; mend it, or name a new folder", err)
		}
		built, _ := build.Default.MatchFile(dir, entry.Name())
		tags := buildConstraint(file)
		if built || tags != "ignore" {
			s.Package = strings.TrimSuffix(file.Name.Name, "_test") + "_test"
			s.Dot, s.Ginkgo, s.Gomega = "", "ginkgo.", "gomega."
		}
		for _, imported := range file.Imports {
			if imported.Path.Value == `"github.com/onsi/ginkgo"` {
				return suite{}, fmt.Errorf("%s uses Ginkgo 1, which cannot share a test binary with Ginkgo 2; name a new folder, such as %s", entry.Name(), filepath.Join(dir, "experiment"))
			}
		}
		switch {
		case !callsRunSpecs(file):
		case built:
			s.exists = true
			if tags != "" {
				return suite{}, fmt.Errorf("the Ginkgo suite in %s runs only under //go:build %s, so the experiment's specs could be left out; name a new folder, such as %s", entry.Name(), tags, filepath.Join(dir, "experiment"))
			}
		case tags != "":
			elsewhere = append(elsewhere, tags)
		}
	}
	if len(elsewhere) > 0 {
		expr, err := constraint.Parse("//go:build " + strings.Join(elsewhere, " || "))
		if err != nil {
			return suite{}, err
		}
		s.SuiteConstraint = negate(expr).String()
	}
	return s, nil
}

// negate avoids the double negation that go vet rejects.
func negate(expr constraint.Expr) constraint.Expr {
	if not, ok := expr.(*constraint.NotExpr); ok {
		return not.X
	}
	return &constraint.NotExpr{X: expr}
}

func buildConstraint(file *ast.File) string {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if expr, err := constraint.Parse(comment.Text); err == nil && comment.Pos() < file.Package {
				return expr.String()
			}
		}
	}
	return ""
}

func callsRunSpecs(file *ast.File) bool {
	for node := range ast.Preorder(file) {
		if name, ok := node.(*ast.Ident); ok && strings.HasPrefix(name.Name, "RunSpecs") {
			return true
		}
	}
	return false
}
