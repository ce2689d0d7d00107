# One pool of EC2 instances, in a network of its own.

terraform {
  required_version = ">= 1.11"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.46.0"
    }
  }
}

provider "aws" {
  region     = var.pool.region
  access_key = trimspace(var.credentials.accesskey)
  secret_key = trimspace(var.credentials.secretkey)

  # It needs neither STS nor the metadata of the machine that it runs on.
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true

  # A lack of capacity is retried too, and the usual 25 tries would hide it for most of an hour.
  max_retries = 8

  endpoints {
    ec2                      = local.settings.endpoint
    resourcegroupstaggingapi = local.settings.endpoint
  }
}

locals {
  settings = merge({
    apiSources   = ["0.0.0.0/0"]
    cidr         = "172.31.0.0/20"
    endpoint     = null
    rootDiskSize = 50
    sshSources   = ["0.0.0.0/0"]
    subnets      = {}
    tags         = {}
  }, var.settings)

  tags = merge(local.settings.tags, var.pool.labels, { Name = var.pool.name })
}
