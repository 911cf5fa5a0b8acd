package script

import (
	"errors"
	"fmt"
	"reflect"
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
	switch defines := slices.ContainsFunc(tree.Body, definesTransform); {
	case defines && (!usesTransform(tree) || !yields(tree.Body)):
		source += "\n;transform"
	case yields(tree.Body):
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

func definesTransform(statement ast.Statement) bool {
	binds := func(b *ast.Binding) bool { return isTransform(b.Target) }
	switch statement := statement.(type) {
	case *ast.FunctionDeclaration:
		return isTransform(statement.Function.Name)
	case *ast.LexicalDeclaration:
		return slices.ContainsFunc(statement.List, binds)
	case *ast.VariableStatement:
		return slices.ContainsFunc(statement.List, binds)
	}
	return isTransform(assignedBy(statement))
}

// usesTransform reports whether the name is part of some call, outside its own definition.
func usesTransform(tree *ast.Program) bool {
	return slices.ContainsFunc(tree.Body, func(statement ast.Statement) bool {
		return !definesTransform(statement) && mentionsTransform(reflect.ValueOf(statement), false)
	})
}

// mentionsTransform goes by reflection, as goja has no visitor.
func mentionsTransform(node reflect.Value, inCall bool) (found bool) {
	switch kind := node.Kind(); {
	case !node.IsValid() || !node.CanInterface():
	case kind == reflect.Pointer || kind == reflect.Interface:
		expression, _ := node.Interface().(ast.Expression)
		_, call := expression.(*ast.CallExpression)
		return inCall && !node.IsNil() && isTransform(expression) || mentionsTransform(node.Elem(), inCall || call)
	case kind == reflect.Struct:
		for i := range node.NumField() {
			found = found || mentionsTransform(node.Field(i), inCall)
		}
	case kind == reflect.Slice:
		for i := range node.Len() {
			found = found || mentionsTransform(node.Index(i), inCall)
		}
	}
	return found
}

// yields reports whether the last of some statements is there for its value.
func yields(statements []ast.Statement) bool {
	switch last := lastOf(statements); last.(type) {
	case nil, *ast.LexicalDeclaration, *ast.VariableStatement, *ast.ClassDeclaration:
		return false
	default:
		return !setsMember(last)
	}
}

// lastOf passes over the statements that keep the value of the one before them.
func lastOf(statements []ast.Statement) ast.Statement {
	for _, statement := range slices.Backward(statements) {
		switch statement.(type) {
		case *ast.EmptyStatement, *ast.FunctionDeclaration, *ast.BranchStatement:
		default:
			return statement
		}
	}
	return nil
}

// setsMember reports whether a node's value can be that of an assignment such as arg.site = {}, which would pass for the record.
func setsMember(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.AssignExpression:
		_, toVariable := n.Left.(*ast.Identifier)
		return !toVariable
	case *ast.ExpressionStatement:
		return setsMember(n.Expression)
	case *ast.BinaryExpression:
		return setsMember(n.Right)
	case *ast.ConditionalExpression:
		return setsMember(n.Consequent) || setsMember(n.Alternate)
	case *ast.SequenceExpression:
		return setsMember(n.Sequence[len(n.Sequence)-1])
	case *ast.BlockStatement:
		return setsMember(lastOf(n.List))
	case *ast.IfStatement:
		return setsMember(n.Consequent) || setsMember(n.Alternate)
	case *ast.SwitchStatement:
		return slices.ContainsFunc(n.Body, func(c *ast.CaseStatement) bool { return setsMember(lastOf(c.Consequent)) })
	case *ast.TryStatement:
		return setsMember(n.Body) || n.Catch != nil && setsMember(n.Catch.Body)
	case *ast.LabelledStatement:
		return setsMember(n.Statement)
	case *ast.ForStatement:
		return setsMember(n.Body)
	case *ast.ForInStatement:
		return setsMember(n.Body)
	case *ast.ForOfStatement:
		return setsMember(n.Body)
	case *ast.WhileStatement:
		return setsMember(n.Body)
	case *ast.DoWhileStatement:
		return setsMember(n.Body)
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
