# What repool gives every module; docs/reference/module-contract.md describes each.

variable "pool" {
  type = object({
    name            = string
    role            = string
    labels          = map(string)
    region          = string
    zone            = string
    server_type     = string
    image           = string
    storage_disk_gb = number
    spot            = bool
  })
}

variable "machines" {
  type = map(object({
    id         = string
    labels     = map(string)
    powered_on = bool
  }))
}

variable "user_data" {
  type      = map(string)
  sensitive = true
}

# Not used: the user data holds it too.
variable "public_key" {
  type = string
}

variable "firewall" {
  type = object({
    ssh_sources = list(string)
    api_sources = list(string)
  })
}

variable "credentials" {
  type      = map(string)
  sensitive = true
  ephemeral = true

  # Without both, the provider would look for an identity of its own.
  validation {
    condition     = alltrue([for key in ["accesskey", "secretkey"] : trimspace(lookup(var.credentials, key, "")) != ""])
    error_message = "The provider's Secret needs the keys accesskey and secretkey."
  }
}

# Not an object type, which would pass over a misspelt key in silence.
variable "settings" {
  type = any

  validation {
    condition     = length(setsubtract(keys(var.settings), ["apiSources", "cidr", "endpoint", "rootDiskSize", "sshSources", "subnets", "tags"])) == 0
    error_message = "The AWS module's settings are apiSources, cidr, endpoint, rootDiskSize, sshSources, subnets and tags."
  }
}
