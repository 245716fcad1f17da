# yaml-language-server: $schema=../docs/config.schema.json
# A directory of web services: providers, each provider's services, and each service with its WSDL file.
seeds: [https://services.example.com/providers]
scope:
  hosts: []                                   # add the hosts of WSDL files that are kept elsewhere
rules:
  - name: providers
    match: /providers*
    follow:
      - css: table.providers a
        rewrite: {regex: '/provider/([^/?#]+).*', to: '/provider/\1?tab=services'}
        carry: {country: td.country}
      - {css: a.next, pagination: true}
  - name: provider
    match: /provider/*
    follow:
      - ul.services a
      - {css: a.next, pagination: true}
  - name: service
    match: /service/*
    key: wsdl
    fields:
      name: h1
      wsdl: {css: "input[type=hidden][name=wsdl]", attr: value, type: url, required: true}
      provider: {label: Provider}
      monitored_since: {label: Monitored since, type: date}
      availability: {label: Availability, type: number}    # 97.81% gives 97.81
      description: .description
      tags: {css: .tags a, all: true}
    follow:
      - {css: "input[type=hidden][name=wsdl]", attr: value}    # follows this URL, and saves the WSDL as a file
