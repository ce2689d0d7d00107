locals {
  data_device = "/dev/sdf"

  # A spot instance of this kind cannot be stopped, so to power it off is to end it.
  instances = { for name, machine in var.machines : name => machine if machine.powered_on || !var.pool.spot }
}

resource "aws_instance" "machine" {
  for_each = local.instances

  ami                         = var.pool.image
  instance_type               = var.pool.server_type
  subnet_id                   = local.subnet
  vpc_security_group_ids      = [aws_security_group.pool.id]
  associate_public_ip_address = true
  user_data                   = var.user_data[each.key]
  tags                        = merge(local.tags, each.value.labels, { Name = each.key })
  volume_tags                 = merge(local.tags, each.value.labels, { Name = each.key })

  # One hop keeps pods, other than those on the host's network, from the user data.
  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  root_block_device {
    volume_type           = "gp3"
    volume_size           = local.settings.rootDiskSize
    encrypted             = true
    delete_on_termination = true
  }

  # Made and deleted in the same calls as its instance, so it is never left behind.
  dynamic "ebs_block_device" {
    for_each = var.pool.storage_disk_gb > 0 ? [var.pool.storage_disk_gb] : []
    content {
      device_name           = local.data_device
      volume_type           = "gp3"
      volume_size           = ebs_block_device.value
      encrypted             = true
      delete_on_termination = true
    }
  }

  dynamic "instance_market_options" {
    for_each = var.pool.spot ? ["spot"] : []
    content {
      market_type = instance_market_options.value
      spot_options {
        spot_instance_type             = "one-time"
        instance_interruption_behavior = "terminate"
      }
    }
  }

  # A machine is replaced, never changed.
  lifecycle {
    ignore_changes = all
  }

  depends_on = [aws_default_route_table.pool]
}

resource "aws_ec2_instance_state" "machine" {
  for_each = local.instances

  instance_id = aws_instance.machine[each.key].id
  state       = each.value.powered_on ? "running" : "stopped"
  force       = true
}

output "machines" {
  value = { for name, instance in aws_instance.machine : name => {
    id      = instance.id
    address = instance.public_ip
    labels  = instance.tags
    running = try(aws_ec2_instance_state.machine[name].state, instance.instance_state) != "stopped"
    # Nitro instances show the volume's ID; Xen ones go by the device's name.
    disk_paths = flatten([for disk in instance.ebs_block_device : [
      "/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_${replace(disk.volume_id, "-", "")}", "/dev/xvdf"
    ] if disk.device_name == local.data_device])
  } }
}
