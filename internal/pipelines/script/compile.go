package script

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
)

// Compile returns a script. Its error lacks a subject, and gives a syntax error's line and column.
func Compile(name, source string) (*Script, error) {
	// Alone first, so that no stray brace can end the block, and columns are the user's.
	tree, _, err := compile(source, false)
	if err != nil && strings.HasPrefix(strings.TrimSpace(source), "{") {
		return nil, fmt.Errorf("%w; an object needs brackets around it here, as in ({...arg})", err)
	} else if err != nil {
		return nil, err
	}
	switch defines := definesTransform(tree); {
	case endsInResult(tree, defines):
	case defines:
		source += "\n;transform"
	default:
		return nil, errors.New("has no result: end it with the record, such as arg, or define a function named transform")
	}
	s := &Script{name: name, realms: make(chan *realm, runtime.GOMAXPROCS(0))}
	for range cap(s.realms) {
		s.realms <- nil
	}
	_, s.program, err = compile("{"+source+"\n}", isStrict(tree))
	return s, err
}

// CompileExpression is Compile for a single expression, which may start with a brace.
func CompileExpression(name, source string) (*Script, error) { return Compile(name, "("+source+"\n)") }

func compile(source string, strict bool) (tree *ast.Program, program *goja.Program, err error) {
	if tree, err = goja.Parse("", source, parser.WithDisableSourceMaps); err == nil {
		program, err = goja.CompileAST(tree, strict)
	}
	if bad, is := errors.AsType[*goja.CompilerSyntaxError](err); is && bad.File != nil {
		at := bad.File.Position(bad.Offset)
		err = fmt.Errorf("line %d, column %d: %s", at.Line, at.Column, bad.Message)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("is not valid JavaScript, at %w", err)
	}
	return tree, program, nil
}

// definesTransform looks for the name among the top-level statements.
func definesTransform(tree *ast.Program) bool {
	binds := func(b *ast.Binding) bool { return isTransform(b.Target) }
	return slices.ContainsFunc(tree.Body, func(statement ast.Statement) bool {
		switch statement := statement.(type) {
		case *ast.FunctionDeclaration:
			return isTransform(statement.Function.Name)
		case *ast.LexicalDeclaration:
			return slices.ContainsFunc(statement.List, binds)
		case *ast.VariableStatement:
			return slices.ContainsFunc(statement.List, binds)
		}
		return isTransform(assignedBy(statement))
	})
}

// endsInResult reports whether the last statement is there for its value, and not to set something up.
// Helpers may follow that statement, unless the script defines transform, which is then the result.
func endsInResult(tree *ast.Program, defines bool) bool {
	for _, statement := range slices.Backward(tree.Body) {
		switch statement.(type) {
		case *ast.EmptyStatement:
			continue
		case *ast.FunctionDeclaration:
			if !defines {
				continue
			}
			return false
		case *ast.LexicalDeclaration, *ast.VariableStatement, *ast.ClassDeclaration:
			return false
		}
		switch assignedBy(statement).(type) {
		case *ast.DotExpression, *ast.BracketExpression:
			return false
		}
		return true
	}
	return false
}

// assignedBy returns the left side of a statement that is an assignment, and otherwise nil.
func assignedBy(statement ast.Statement) ast.Expression {
	if expression, is := statement.(*ast.ExpressionStatement); is {
		if assignment, is := expression.Expression.(*ast.AssignExpression); is {
			return assignment.Left
		}
	}
	return nil
}

func isTransform(target ast.Expression) bool {
	name, is := target.(*ast.Identifier)
	return is && name.Name == "transform"
}

// isStrict finds the directive, which means nothing inside a block.
func isStrict(tree *ast.Program) bool {
	for _, statement := range tree.Body[:min(1, len(tree.Body))] {
		if first, is := statement.(*ast.ExpressionStatement); is {
			text, is := first.Expression.(*ast.StringLiteral)
			return is && text.Value == "use strict"
		}
	}
	return false
}
