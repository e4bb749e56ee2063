// Package terraform is the runtime for the resources of Terraform and OpenTofu
// providers. It drives provider binaries directly. Equal configurations share a
// process, and only so many processes run at once.
//
// A resource's Type is the provider's resource type, or its data source if
// Rules.ReadOnly is set. Its Inputs are the arguments and its Outputs the state.
// Its Config is
//
//	{provider: "[host/]namespace/name/version", settings: {...}, env: {...}}
//
// A provider tells what it made only when it has finished, so a create whose
// outcome was not seen is settled by the first of these that applies:
//
//  1. A type that makes nothing outside the state is absent.
//  2. A resource with Rules.DeclaredID is imported by that id.
//  3. The trail that was journaled before the call is followed. It leads to an identity
//     that was free, to an object with the stamp among its tags, or to the one newcomer
//     within an object of the stack.
//  4. An id that has been declared since is imported, if its object fits the input.
//  5. A resource with Rules.Repeatable is taken as absent.
//  6. There is no telling.
//
// No call is made for a stack until the providers of its dead runs are gone.
package terraform
