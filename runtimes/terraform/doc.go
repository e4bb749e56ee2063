// Package terraform is the runtime for the resources of Terraform and OpenTofu
// providers. It drives provider binaries directly, with one process for each
// provider configuration.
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
//  3. A resource with Rules.Repeatable is taken as absent.
//  4. There is no telling.
//
// No call is made for a stack until the providers of its dead runs are gone.
package terraform
