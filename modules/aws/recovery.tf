# What was made but never reached the state is found by its tags, and imported. The pool's labels hold a random
# ID, so nothing of anybody else's is found.

locals {
  unrecorded = toset([for name, machine in local.instances : name if machine.id == null])
}

data "aws_instances" "made" {
  for_each             = local.unrecorded
  instance_tags        = merge(var.pool.labels, { Name = each.key })
  instance_state_names = ["pending", "running", "stopping", "stopped"]
}

import {
  for_each = { for name, found in data.aws_instances.made : name => one(found.ids) if length(found.ids) > 0 }
  to       = aws_instance.machine[each.key]
  id       = each.value
}

data "aws_security_groups" "made" {
  tags = var.pool.labels
}

import {
  for_each = toset(data.aws_security_groups.made.ids)
  to       = aws_security_group.pool
  id       = each.value
}

data "aws_vpcs" "made" {
  tags = var.pool.labels
}

import {
  for_each = toset(data.aws_vpcs.made.ids)
  to       = aws_vpc.pool[0]
  id       = each.value
}

data "aws_subnets" "made" {
  tags = var.pool.labels
}

import {
  for_each = toset(data.aws_subnets.made.ids)
  to       = aws_subnet.pool[0]
  id       = each.value
}

# EC2's own data source fails if there is no gateway. This one is asked only if the pool has no finished machine.
data "aws_resourcegroupstaggingapi_resources" "gateways" {
  count = length(data.aws_vpcs.made.ids) > 0 && length(local.unrecorded) > 0 && length(local.unrecorded) == length(var.machines) ? 1 : 0

  resource_type_filters = ["ec2:internet-gateway"]

  tag_filter {
    key    = "repool.dev/pool-id"
    values = [var.pool.labels["repool.dev/pool-id"]]
  }
}

import {
  for_each = toset(flatten(data.aws_resourcegroupstaggingapi_resources.gateways[*].resource_tag_mapping_list[*].resource_arn))
  to       = aws_internet_gateway.pool[0]
  id       = regex("igw-[0-9a-f]+$", each.value)
}
