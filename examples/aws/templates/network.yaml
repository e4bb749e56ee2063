resources:
  - id: vpc
    type: Terraform
    extensions: {resourceType: aws_vpc}
    attributes:
      cidr_block: {{ .Values.cidr | quote }}
      enable_dns_hostnames: true
      tags: {Name: {{ .Release.Name | quote }}}
  - id: gateway
    type: Terraform
    extensions: {resourceType: aws_internet_gateway}
    attributes:
      vpc_id: ${reckon:vpc.id}
      tags: {Name: {{ .Release.Name | quote }}}
  - id: routes
    type: Terraform
    extensions: {resourceType: aws_route_table}
    attributes:
      vpc_id: ${reckon:vpc.id}
      tags: {Name: {{ .Release.Name | quote }}}
  - id: default-route
    type: Terraform
    extensions: {resourceType: aws_route}
    attributes:
      route_table_id: ${reckon:routes.id}
      destination_cidr_block: 0.0.0.0/0
      gateway_id: ${reckon:gateway.id}
  {{- range $index, $zone := .Values.zones }}
  - id: subnet-{{ $zone }}
    type: Terraform
    extensions: {resourceType: aws_subnet}
    attributes:
      vpc_id: ${reckon:vpc.id}
      cidr_block: {{ cidrsubnet $.Values.cidr 8 $index }}
      availability_zone: {{ $.Values.region }}{{ $zone }}
      tags: {Name: {{ $.Release.Name }}-{{ $zone }}}
  - id: routes-{{ $zone }}
    type: Terraform
    extensions: {resourceType: aws_route_table_association}
    attributes:
      route_table_id: ${reckon:routes.id}
      subnet_id: ${reckon:subnet-{{ $zone }}.id}
  {{- end }}
  - id: web
    type: Terraform
    extensions: {resourceType: aws_security_group}
    attributes:
      name: {{ .Release.Name }}-web
      description: Web servers
      vpc_id: ${reckon:vpc.id}
      ingress:
        {{- range .Values.ports }}
        - {protocol: tcp, from_port: {{ . }}, to_port: {{ . }}, cidr_blocks: [0.0.0.0/0]}
        {{- end }}
      egress: {protocol: "-1", from_port: 0, to_port: 0, cidr_blocks: [0.0.0.0/0]}
