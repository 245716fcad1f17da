# yaml-language-server: $schema=../docs/config.schema.json
# A documentation site, kept for reading offline, with a table of its pages.
seeds: [https://docs.example.com/docs/]
scope:
  include: [/docs/*]
  exclude: ['re:/docs/v\d+/']                 # leaves out the old versions
snapshot: {remove_banners: true}
diff: {ignore: [.last-updated]}
rules:
  - name: article
    when: main h1
    fields:
      title: main h1
      sections: {css: main h2, all: true}
      summary: {meta: description}
