# The resources of examples/aws, as its release "shop" has them. The region, the
# credentials and the endpoint come from the environment.

variable "queue" {
  description = "Whether to make the queue, over which the provider sleeps for half a minute."
  type        = bool
  default     = false
}

resource "aws_vpc" "vpc" {
  cidr_block           = "10.0.0.0/16"
  enable_dns_hostnames = true
  tags                 = { Name = "shop" }
}

resource "aws_subnet" "subnet" {
  for_each          = { a = 0, b = 1 }
  vpc_id            = aws_vpc.vpc.id
  cidr_block        = cidrsubnet(aws_vpc.vpc.cidr_block, 8, each.value)
  availability_zone = "us-east-1${each.key}"
  tags              = { Name = "shop-${each.key}" }
}

resource "aws_internet_gateway" "gateway" {
  vpc_id = aws_vpc.vpc.id
  tags   = { Name = "shop" }
}

resource "aws_route_table" "routes" {
  vpc_id = aws_vpc.vpc.id
  tags   = { Name = "shop" }
}

resource "aws_route" "default" {
  route_table_id         = aws_route_table.routes.id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.gateway.id
}

resource "aws_route_table_association" "routes" {
  for_each       = aws_subnet.subnet
  route_table_id = aws_route_table.routes.id
  subnet_id      = each.value.id
}

resource "aws_security_group" "web" {
  name        = "shop-web"
  description = "Web servers"
  vpc_id      = aws_vpc.vpc.id

  dynamic "ingress" {
    for_each = [80, 443]
    content {
      protocol    = "tcp"
      from_port   = ingress.value
      to_port     = ingress.value
      cidr_blocks = ["0.0.0.0/0"]
    }
  }

  egress {
    protocol    = "-1"
    from_port   = 0
    to_port     = 0
    cidr_blocks = ["0.0.0.0/0"]
  }
}

resource "aws_s3_bucket" "bucket" {
  bucket = "shop-assets"
}

resource "aws_s3_bucket_versioning" "bucket" {
  bucket = aws_s3_bucket.bucket.id

  versioning_configuration {
    status = "Enabled"
  }
}

resource "aws_s3_bucket_server_side_encryption_configuration" "bucket" {
  bucket = aws_s3_bucket.bucket.id

  rule {
    apply_server_side_encryption_by_default {
      sse_algorithm = "AES256"
    }
  }
}

resource "aws_s3_bucket_public_access_block" "bucket" {
  bucket                  = aws_s3_bucket.bucket.id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_dynamodb_table" "table" {
  name         = "shop-orders"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"

  attribute {
    name = "id"
    type = "S"
  }
}

resource "aws_sqs_queue" "queue" {
  count = var.queue ? 1 : 0
  name  = "shop-jobs"
}

resource "aws_sns_topic" "topic" {
  name = "shop-events"
}

resource "aws_cloudwatch_log_group" "logs" {
  name              = "/shop/app"
  retention_in_days = 30
}

resource "aws_iam_role" "role" {
  name = "shop-app"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_policy" "policy" {
  name = "shop-app"
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = ["s3:GetObject", "s3:PutObject"], Resource = "${aws_s3_bucket.bucket.arn}/*" },
      { Effect = "Allow", Action = ["dynamodb:GetItem", "dynamodb:PutItem"], Resource = aws_dynamodb_table.table.arn },
      { Effect = "Allow", Action = ["sns:Publish"], Resource = aws_sns_topic.topic.arn },
    ]
  })
}

resource "aws_iam_role_policy_attachment" "policy" {
  role       = aws_iam_role.role.name
  policy_arn = aws_iam_policy.policy.arn
}

resource "aws_ssm_parameter" "bucket_name" {
  name  = "/shop/bucket"
  type  = "String"
  value = aws_s3_bucket.bucket.id
}
