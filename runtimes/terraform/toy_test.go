package terraform_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	providerschema "github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// toy is a provider of protocol 6, served by the test binary. Its one resource is a
// box: a file in the configured folder. Each process and call is noted in that
// folder's "calls" file.
type toy struct{ dir string }

const toyToken = "token-that-the-toy-made"

func (*toy) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "toy"
}

func (*toy) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema.Attributes = map[string]providerschema.Attribute{"dir": providerschema.StringAttribute{Required: true}}
}

func (p *toy) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("dir"), &p.dir)...)
	p.note(fmt.Sprintf("configure pid=%d key=%s color=%s", os.Getpid(), os.Getenv("RECKON_KEY"), os.Getenv("TOY_COLOR")))
	if os.Getenv("TOY_COLOR") == "none" {
		resp.Diagnostics.AddError("No color", "Pick one.")
	}
}

func (p *toy) note(line string) {
	if f, err := os.OpenFile(filepath.Join(p.dir, "calls"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(f, line)
		f.Close()
	}
}

func (*toy) DataSources(context.Context) []func() datasource.DataSource { return nil }

func (p *toy) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return &box{p} }}
}

type box struct{ toy *toy }

type boxModel struct {
	ID       types.String  `tfsdk:"id"`
	Name     types.String  `tfsdk:"name"`
	Content  types.String  `tfsdk:"content"`
	Token    types.String  `tfsdk:"token"`
	Password types.String  `tfsdk:"password"`
	Fault    types.String  `tfsdk:"fault"`
	Extra    types.Dynamic `tfsdk:"extra"`
	Ports    []portModel   `tfsdk:"ports"`
}

type portModel struct {
	Number types.Int64  `tfsdk:"number"`
	Label  types.String `tfsdk:"label"`
}

func (*box) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "toy_box"
}

func (*box) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	kept := []planmodifier.String{stringplanmodifier.UseStateForUnknown()}
	resp.Schema = schema.Schema{Version: 1, Attributes: map[string]schema.Attribute{
		"id":       schema.StringAttribute{Computed: true, PlanModifiers: kept},
		"name":     schema.StringAttribute{Required: true, PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()}},
		"content":  schema.StringAttribute{Optional: true},
		"token":    schema.StringAttribute{Computed: true, Sensitive: true, PlanModifiers: kept},
		"password": schema.StringAttribute{Optional: true, WriteOnly: true},
		"fault":    schema.StringAttribute{Optional: true},
		"extra":    schema.DynamicAttribute{Optional: true},
		"ports": schema.SetNestedAttribute{Optional: true, NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"number": schema.Int64Attribute{Required: true},
			"label":  schema.StringAttribute{Computed: true},
		}}},
	}}
}

// IdentitySchema declares an identity, which Update takes for granted.
func (*box) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identityschema.Schema{Version: 1, Attributes: map[string]identityschema.Attribute{
		"name": identityschema.StringAttribute{RequiredForImport: true},
	}}
}

// UpgradeIdentity knows version 0, in which the name was called the title.
func (*box) UpgradeIdentity(context.Context) map[int64]resource.IdentityUpgrader {
	return map[int64]resource.IdentityUpgrader{0: {
		PriorSchema: &identityschema.Schema{Attributes: map[string]identityschema.Attribute{
			"title": identityschema.StringAttribute{RequiredForImport: true},
		}},
		IdentityUpgrader: func(ctx context.Context, req resource.UpgradeIdentityRequest, resp *resource.UpgradeIdentityResponse) {
			var title types.String
			resp.Diagnostics.Append(req.Identity.GetAttribute(ctx, path.Root("title"), &title)...)
			resp.Diagnostics.Append(resp.Identity.Set(ctx, struct {
				Name types.String `tfsdk:"name"`
			}{title})...)
		},
	}}
}

func (*box) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var content types.String
	req.Config.GetAttribute(ctx, path.Root("content"), &content)
	switch text := content.ValueString(); {
	case len(text) > 20:
		resp.Diagnostics.AddAttributeError(path.Root("content"), "Too long", text+" does not fit.")
	case text == "stale":
		resp.Diagnostics.AddAttributeWarning(path.Root("content"), "Stale content", "")
	}
}

func (b *box) ModifyPlan(context.Context, resource.ModifyPlanRequest, *resource.ModifyPlanResponse) {
	b.toy.note("plan")
}

func (b *box) file(m boxModel) string { return filepath.Join(b.toy.dir, m.Name.ValueString()) }

func (b *box) store(m *boxModel) error {
	m.ID, m.Token = m.Name, types.StringValue(toyToken)
	for i, port := range m.Ports {
		m.Ports[i].Label = types.StringValue(fmt.Sprint("port-", port.Number.ValueInt64()))
	}
	return os.WriteFile(b.file(*m), []byte(m.Content.ValueString()), 0o600)
}

func (b *box) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var m boxModel
	var password types.String
	resp.Diagnostics.Append(req.Plan.Get(ctx, &m)...)
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("password"), &password)...)
	b.toy.note("create password=" + password.ValueString())
	fmt.Fprintln(os.Stderr, "made the token", toyToken)
	fault := m.Fault.ValueString()
	for fault == "wait" {
		if _, err := os.Stat(b.file(m) + ".go"); err == nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	if fault == "refuse" || b.store(&m) != nil {
		resp.Diagnostics.AddError("Refused", "")
		return
	}
	if fault == "crash" {
		panic("the toy broke")
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	resp.Diagnostics.Append(resp.Identity.SetAttribute(ctx, path.Root("name"), m.Name)...)
	resp.Diagnostics.Append(resp.Private.SetKey(ctx, "receipt", []byte(`"receipt-1"`))...)
	if fault == "half" {
		resp.Diagnostics.AddAttributeError(path.Root("fault"), "Half made", "")
	}
}

func (b *box) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var m boxModel
	resp.Diagnostics.Append(req.State.Get(ctx, &m)...)
	receipt, _ := req.Private.GetKey(ctx, "receipt")
	b.toy.note("read " + string(receipt))
	resp.Diagnostics.Append(resp.Identity.SetAttribute(ctx, path.Root("name"), m.Name)...)
	data, err := os.ReadFile(b.file(m))
	if errors.Is(err, os.ErrNotExist) {
		resp.State.RemoveResource(ctx)
		return
	} else if err != nil {
		resp.Diagnostics.AddError("Unreadable", err.Error())
		return
	}
	if m.ID, m.Content = m.Name, types.StringNull(); len(data) > 0 {
		m.Content = types.StringValue(string(data))
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}

func (b *box) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var m boxModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &m)...)
	if m.Fault.ValueString() == "refuse" || b.store(&m) != nil {
		resp.Diagnostics.AddError("Refused", "")
		return
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
}

func (b *box) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var m boxModel
	resp.Diagnostics.Append(req.State.Get(ctx, &m)...)
	receipt, _ := req.Private.GetKey(ctx, "receipt")
	b.toy.note("delete " + string(receipt))
	if err := os.Remove(b.file(m)); err != nil {
		resp.Diagnostics.AddError("Not deleted", err.Error())
	}
}

func (*box) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	resource.ImportStatePassthroughID(ctx, path.Root("name"), req, resp)
}

// UpgradeState knows version 0, in which the name was called the title.
func (*box) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	return map[int64]resource.StateUpgrader{0: {
		PriorSchema: &schema.Schema{Attributes: map[string]schema.Attribute{"title": schema.StringAttribute{Required: true}}},
		StateUpgrader: func(ctx context.Context, req resource.UpgradeStateRequest, resp *resource.UpgradeStateResponse) {
			var m boxModel
			resp.Diagnostics.Append(req.State.GetAttribute(ctx, path.Root("title"), &m.Name)...)
			resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
		},
	}}
}
