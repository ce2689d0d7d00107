# The cluster of prod.json. Neither file may change: they stand for what a repository holds from an older repool.
apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata: {name: prod}
spec:
  providers:
    - {name: aws, providerType: aws, secretRef: {name: aws-login, namespace: infra}}
  nodePools:
    dynamic:
      - name: web
        providerSpec: {name: aws, region: eu-central-1, zone: eu-central-1a}
        serverType: t3.large
        image: ami-0123456789abcdef0
        storageDiskSize: 50
        count: 1
        labels: {tier: web}
        annotations: {example.com/owner: shop}
        taints: [{key: dedicated, value: web, effect: NoSchedule}]
    static:
      - name: rack
        sshPort: 2222
        nodes:
          - {endpoint: 198.51.100.2, username: admin, secretRef: {name: rack-ssh-key, namespace: infra}}
  kubernetes:
    clusters:
      - name: prod
        version: 1.34.3
        network: 192.0.2.0/24
        pools: {control: [rack], compute: [web]}
---
apiVersion: repool.dev/v1
kind: RolloutPolicy
metadata: {name: prod}
spec:
  imageRepository: registry.example.com/k8s
  podRange: 172.16.0.0/16
  rebootToken: first
  providers:
    aws:
      backend: {type: s3, config: {bucket: example-state, key: repool.tfstate, region: eu-central-1}}
      settings: {tags: {team: shop}}
