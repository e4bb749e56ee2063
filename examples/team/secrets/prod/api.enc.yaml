databasePassword: ENC[AES256_GCM,data:Riq+NANeWFVUuqq7s2/kDH8=,iv:zwq47Lu6Z9Ab4upNkuCcRi58xD5Gxkfsj0ZdT/IcQZ4=,tag:MrBdxVGdehkSNoDPx7wPFg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBOQ0ErdFZGeGRSWXNIWWZi
            UllaZUtxOFZQMmMxMldSSjZBdkVYTlF0bUd3Ckg4TkhBMW4xQ3piTlRzWXNUbWxW
            cjJHb2w3TENWVjF4elVjaXMxSTlCZkkKLS0tIEdLejFsUUNDMDJqYSt1eS94aW1S
            dEJMdEFUM2UveHlsOVdhMFc5TXRYNGMK8F0IGzyO1rIyBNAekTzPUko0Klm7wjfW
            pIULJL1/mpmhtCfPKDncH1n2v2a8pTO+Q26SCywzs9Rkw7XyZwjnqA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age107mm0csyadu5edufjv33wu09dx0tlxje0yvwz9cnx62t44sd7sxqw6z3uf
    lastmodified: "2026-12-26T10:21:11Z"
    mac: ENC[AES256_GCM,data:uw25CgnqYGgrJG4mSVgVSO5WNKO3hlqh115Yr40Vt3hwddwyZVJsAyim35qaoDNrwMMvEq9TQdxgHc/F3oXKJJw901boIgmfBg1noZrNV04LrDDyVutkb7GGhXGi1t89ddRGDinKnRXX6SIIXqYeFK+Fl/v/pdLKeRO1y0zn0wA=,iv:N5YqkEbnq6QZKSqa9XYrD/fxGBZ5bu9g1SDgR4mgdL8=,tag:WPxA0b0BXjBJiFu4P7uaAQ==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.3
