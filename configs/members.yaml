# yaml-language-server: $schema=../docs/config.schema.json
# A site behind a login. Set SITE_USER and SITE_PASSWORD in the environment.
# To sign in by hand instead, leave out `steps` and run `crawler login configs/members.yaml`.
seeds: [https://members.example.com/]
login:
  url: https://members.example.com/login
  steps:
    - {fill: "[name=user]", value: "${SITE_USER}"}
    - {fill: "[name=password]", value: "${SITE_PASSWORD}"}
    - click: button
  check: a.logout                             # matches only while signed in
rules:
  - name: page
    fields:
      title: h1
