databasePassword: ENC[AES256_GCM,data:bzbpyp369aa05v1TY8YB0miSfWPZ,iv:OthUqPHA8LsG3/YS35G2rAMh470F8lELpIZRoNHJjiY=,tag:u01kiKjcHjtCiy2iojyPTQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB0dFpJQnh4Q3REYTV3Snh1
            bEFoMm5qbm9KeXZ4azFwNFJWbXVqb0F1TURZCmt1KzQwakNxMCtmVlhFU1lFMU5Y
            eWl5MWo5a041RGdVS2ZuaUpFcDVRQ2cKLS0tIE1NaU5ad01JY2Q1bUx1TFc4T2tr
            ZEw3NGtSMXVpeGxXb0N4bDlRUExVZ3cKmVeWBepBktRPiFBDqvnFo0ianb7gBeMt
            HAcnHTZPw9TuKlKtDiA19lMaS2WP95Uu+vKW8AV/RlRlxz6xQe0Hmw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age107mm0csyadu5edufjv33wu09dx0tlxje0yvwz9cnx62t44sd7sxqw6z3uf
    lastmodified: "2026-12-26T10:21:11Z"
    mac: ENC[AES256_GCM,data:W7YCh+bDpq6OcnRC4KJ7W//pcTBSKGSbs87f3PMaPwcquACE5DRawHzlUB2uTnpUsTw7BPK5szCR3pdaLYuMgGx+R4osllMogfqVKp4cRUGj4MQjyRojqQeDcHw+g/fvMtiAMBcDDG6oxQgdLwtc40Tv54j6Tj13tg4NdvlzwEg=,iv:J7dg2Ou4A12LCY2IMgxB5h/djNV4ON2X5onRwxqUstw=,tag:XWXKddVmBtHJYYUIXq859A==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.3
