# A cluster at AWS, made by OpenTofu with the module that repool ships.
# Put in an Ubuntu or Debian AMI of the region and a bucket of your own, and an access key at DIR/aws-login/accesskey
# and DIR/aws-login/secretkey. Give the bucket's login in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Then:
#   repool reconcile --repo URL --secrets DIR --ssh-key FILE
apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata:
  name: batch
spec:
  providers:
    - name: aws
      providerType: aws
      secretRef: {name: aws-login, namespace: infra}
  nodePools:
    dynamic:
      - name: control
        providerSpec: {name: aws, region: eu-central-1, zone: eu-central-1a}
        serverType: t3.medium
        image: ami-0123456789abcdef0
        count: 1
      - name: workers
        providerSpec: {name: aws, region: eu-central-1, zone: eu-central-1a}
        serverType: t3.large
        image: ami-0123456789abcdef0
        count: 2
  kubernetes:
    clusters:
      - name: batch
        version: 1.37.4
        network: 192.168.2.0/24
        pools:
          control: [control]
          compute: [workers]
---
apiVersion: repool.dev/v1
kind: RolloutPolicy
metadata:
  name: batch
spec:
  providers:
    aws:
      backend:
        type: s3
        config:
          bucket: example-state
          key: repool.tfstate
          region: eu-central-1
          use_lockfile: true
      settings:
        tags: {team: batch}
