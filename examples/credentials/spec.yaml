# A generated password and certificate, the Secret that holds them, the Deployment
# that uses it and a command that checks the result, in one run:
#
#   reckon apply -s credentials -f examples/credentials
resources:
  - id: password
    type: Terraform
    attributes: {length: 24, special: false}
    extensions: {provider: hashicorp/random/3.9.0, resourceType: random_password}

  - id: key
    type: Terraform
    attributes: {algorithm: ECDSA, ecdsa_curve: P256}
    extensions: {provider: hashicorp/tls/4.3.0, resourceType: tls_private_key}

  - id: certificate
    type: Terraform
    attributes:
      private_key_pem: $kusion_path.key.private_key_pem
      subject: {common_name: shop.example.com}
      dns_names: [shop.example.com]
      validity_period_hours: 2160
      early_renewal_hours: 720
      allowed_uses: [digital_signature, server_auth]
    extensions: {provider: hashicorp/tls/4.3.0, resourceType: tls_self_signed_cert}

  - id: secret
    type: Kubernetes
    attributes:
      apiVersion: v1
      kind: Secret
      metadata: {name: shop}
      stringData:
        database-url: postgres://shop:${reckon:password.result}@db/shop
        tls.key: ${reckon:key.private_key_pem}
        tls.crt: ${reckon:certificate.cert_pem}

  - id: deployment
    type: Kubernetes
    dependsOn: [secret]
    attributes:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: shop}
      spec:
        selector:
          matchLabels: {app: shop}
        template:
          metadata:
            labels: {app: shop}
          spec:
            containers:
              - name: shop
                image: nginx:1.29
                volumeMounts:
                  - {name: credentials, mountPath: /etc/shop, readOnly: true}
            volumes:
              - name: credentials
                secret: {secretName: shop}

  - id: check
    type: Local
    dependsOn: [deployment]
    attributes:
      kind: Command
      run: [sh, check.sh]
      env:
        PASSWORD: ${reckon:password.result}
        EXPIRES: ${reckon:certificate.validity_end_time}
