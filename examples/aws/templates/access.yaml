resources:
  - id: role
    type: Terraform
    extensions: {resourceType: aws_iam_role}
    attributes:
      name: {{ .Release.Name }}-app
      assume_role_policy:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: ec2.amazonaws.com}}
  - id: policy
    type: Terraform
    extensions: {resourceType: aws_iam_policy}
    attributes:
      name: {{ .Release.Name }}-app
      policy:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: {{ toJson .Values.bucketActions }}, Resource: "${reckon:bucket.arn}/*"}
          - {Effect: Allow, Action: ["dynamodb:GetItem", "dynamodb:PutItem"], Resource: "${reckon:table.arn}"}
          - {Effect: Allow, Action: ["sns:Publish"], Resource: "${reckon:topic.arn}"}
  - id: role-policy
    type: Terraform
    extensions: {resourceType: aws_iam_role_policy_attachment}
    attributes:
      role: ${reckon:role.name}
      policy_arn: ${reckon:policy.arn}
