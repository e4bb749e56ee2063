package testmoto

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Call makes a request of a service as someone other than reckon would, and returns the
// answer. action is a query such as "Action=DescribeVpcs", or the target of a JSON call such
// as "DynamoDB_20120810.ListTables". With none, the request is a GET.
func (s *Server) Call(ctx context.Context, service, action string) (string, error) {
	method := http.MethodPost
	body := action
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	switch {
	case action == "":
		method = http.MethodGet
	case !strings.HasPrefix(action, "Action="):
		body = "{}"
		header = http.Header{"Content-Type": {"application/x-amz-json-1.1"}, "X-Amz-Target": {action}}
	}
	// Moto checks no signature, and reads the service and the region from its scope.
	header.Set("Authorization", fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/20260101/%s/%s/aws4_request, SignedHeaders=host, Signature=0", AccessKey, Region, service))
	request, err := http.NewRequestWithContext(ctx, method, s.URL, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s with %s: %s", service, action, response.Status, answer)
	}
	return string(answer), err
}

// listings says how to list each kind of object that examples/aws makes.
var listings = []struct{ kind, service, action, pattern string }{
	{"vpc", "ec2", "Action=DescribeVpcs", `<vpcId>(.+?)<`},
	{"subnet", "ec2", "Action=DescribeSubnets", `<subnetId>(.+?)<`},
	{"gateway", "ec2", "Action=DescribeInternetGateways", `<internetGatewayId>(.+?)<`},
	{"route table", "ec2", "Action=DescribeRouteTables", `<routeTableId>(.+?)<`},
	{"association", "ec2", "Action=DescribeRouteTables", `<routeTableAssociationId>(.+?)<`},
	{"route", "ec2", "Action=DescribeRouteTables", `<gatewayId>(igw-.+?)<`},
	{"security group", "ec2", "Action=DescribeSecurityGroups", `<groupId>(.+?)<`},
	{"bucket", "s3", "", `<Name>(.+?)<`},
	{"role", "iam", "Action=ListRoles", `<RoleName>(.+?)<`},
	{"policy", "iam", "Action=ListPolicies&Scope=Local", `<PolicyName>(.+?)<`},
	{"topic", "sns", "Action=ListTopics", `<TopicArn>(.+?)<`},
	{"table", "dynamodb", "DynamoDB_20120810.ListTables", `"([\w-]+-orders)"`},
	{"log group", "logs", "Logs_20140328.DescribeLogGroups", `"logGroupName": ?"(.+?)"`},
	{"parameter", "ssm", "AmazonSSM.DescribeParameters", `"Name": ?"(.+?)"`},
}

// Inventory holds the ids of objects, by kind.
type Inventory map[string][]string

// Inventory lists what the server holds, other than what an earlier inventory had.
func (s *Server) Inventory(ctx context.Context, earlier Inventory) (Inventory, error) {
	found := Inventory{}
	for _, listing := range listings {
		answer, err := s.Call(ctx, listing.service, listing.action)
		if err != nil {
			return nil, err
		}
		for _, match := range regexp.MustCompile(listing.pattern).FindAllStringSubmatch(answer, -1) {
			if !slices.Contains(found[listing.kind], match[1]) && !slices.Contains(earlier[listing.kind], match[1]) {
				found[listing.kind] = append(found[listing.kind], match[1])
			}
		}
	}
	return found, nil
}

// Counts returns how many objects there are of each kind.
func (in Inventory) Counts() map[string]int {
	counts := map[string]int{}
	for kind, ids := range in {
		counts[kind] = len(ids)
	}
	return counts
}
