# A module with no provider, whose cloud is the folder settings.cloud: a machine is a file there that holds its
# user data. If the folder has a script NAME.hook, making that machine runs it.

variable "pool" { type = any }
variable "machines" { type = any }
variable "public_key" { type = string }
variable "settings" { type = any }

variable "user_data" {
  type      = map(string)
  sensitive = true
}

variable "credentials" {
  type      = map(string)
  sensitive = true
  ephemeral = true
}

resource "terraform_data" "network" {
  input            = try(var.settings.note, "")
  triggers_replace = try(var.settings.network, "")
}

resource "terraform_data" "machine" {
  for_each         = var.machines
  input            = { labels = each.value.labels, file = "${var.settings.cloud}/${each.key}" }
  triggers_replace = try(var.settings.image, "")
  depends_on       = [terraform_data.network]

  lifecycle {
    ignore_changes = [input]
  }

  provisioner "local-exec" {
    command = "printf %s \"$DATA\" >\"$FILE\"; [ ! -e \"$FILE.hook\" ] || . \"$FILE.hook\""
    # Not marked as secret, so that a test can see whether repool hides them by itself.
    environment = {
      FILE = self.input.file
      DATA = nonsensitive(var.user_data[each.key])
    }
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "rm -f \"$FILE\""
    environment = { FILE = self.input.file }
  }
}

resource "terraform_data" "power" {
  for_each         = var.machines
  input            = each.value.powered_on
  triggers_replace = try(var.settings.replace_to_stop, false) ? each.value.powered_on : true
}

output "machines" {
  value = { for name, machine in terraform_data.machine : name => {
    id         = machine.id
    address    = try(var.settings.address, "127.0.0.1")
    labels     = fileexists("${var.settings.cloud}/${name}.unlabelled") ? {} : machine.input.labels
    disk_paths = ["/dev/toy"]
    running    = terraform_data.power[name].input
  } }
}
