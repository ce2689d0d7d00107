# A pool keeps the choice that it was made with, since settings reach every pool of the provider.
resource "terraform_data" "given_subnet" {
  input = try(local.settings.subnets[var.pool.zone], local.settings.subnets[var.pool.region], "")

  lifecycle {
    ignore_changes = [input]
  }
}

locals {
  given_subnet = terraform_data.given_subnet.input
  own_networks = local.given_subnet == "" ? 1 : 0
  subnet       = one(concat(aws_subnet.pool[*].id, data.aws_subnet.given[*].id))
  vpc          = one(concat(aws_vpc.pool[*].id, data.aws_subnet.given[*].vpc_id))

  # The policy's firewall comes before this module's own settings.
  ssh_sources = length(var.firewall.ssh_sources) > 0 ? var.firewall.ssh_sources : local.settings.sshSources
  api_sources = length(var.firewall.api_sources) > 0 ? var.firewall.api_sources : local.settings.apiSources

  openings = [for opening in [
    { name = "SSH", protocol = "tcp", port = 22, sources = local.ssh_sources },
    # Other pools, at any provider, come from addresses that this one cannot know.
    { name = "WireGuard", protocol = "udp", port = 51820, sources = ["0.0.0.0/0"] },
    { name = "Kubernetes API", protocol = "tcp", port = 6443, sources = var.pool.role == "control" ? local.api_sources : [] },
  ] : opening if length(opening.sources) > 0]
}

data "aws_subnet" "given" {
  count = 1 - local.own_networks
  id    = local.given_subnet
}

resource "aws_vpc" "pool" {
  count      = local.own_networks
  cidr_block = local.settings.cidr
  tags       = local.tags

  lifecycle {
    ignore_changes = [cidr_block]
  }
}

resource "aws_subnet" "pool" {
  count             = local.own_networks
  vpc_id            = aws_vpc.pool[0].id
  cidr_block        = aws_vpc.pool[0].cidr_block
  availability_zone = var.pool.zone == "" ? null : var.pool.zone
  tags              = local.tags
}

resource "aws_internet_gateway" "pool" {
  count  = local.own_networks
  vpc_id = aws_vpc.pool[0].id
  tags   = local.tags
}

# The table that comes and goes with the VPC, so there is none to lose.
resource "aws_default_route_table" "pool" {
  count                  = local.own_networks
  default_route_table_id = aws_vpc.pool[0].default_route_table_id
  tags                   = local.tags

  route {
    cidr_block = "0.0.0.0/0"
    gateway_id = aws_internet_gateway.pool[0].id
  }

  # People may add routes of their own.
  lifecycle {
    ignore_changes = [route]
  }
}

resource "aws_security_group" "pool" {
  name        = var.pool.name
  description = "Nodes of one repool pool"
  vpc_id      = local.vpc
  tags        = local.tags

  dynamic "ingress" {
    for_each = local.openings
    content {
      description = ingress.value.name
      protocol    = ingress.value.protocol
      from_port   = ingress.value.port
      to_port     = ingress.value.port
      cidr_blocks = ingress.value.sources
    }
  }

  egress {
    protocol    = "-1"
    from_port   = 0
    to_port     = 0
    cidr_blocks = ["0.0.0.0/0"]
  }
}
