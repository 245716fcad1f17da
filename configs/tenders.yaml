# yaml-language-server: $schema=../docs/config.schema.json
# A list with no links: it has tabs, a button for the next page, and rows that open by a click.
# The same config works whether a row opens a dialog, a route or a new window.
seeds: [https://procurement.example.com/tenders]
scope:
  max_depth: 1                                # the list and its details
rules:
  - name: tender
    match: /tenders
    actions:
      - click_each: "[role=tab]"
        as: status                            # this field gets the label of the tab
        do:
          - click_until_gone: .next
            max: 1000
            do:
              - click_each: tbody tr
    each: tbody tr
    fields:
      code: "td:nth-child(1)"
      title: "td:nth-child(2)"
      published: {css: "td:nth-child(3)", type: date}
    detail:
      fields:
        buyer: {label: Buyer}
        budget: {label: Budget, type: price}
        terms: .terms
    key: [code, title]
    follow: []
expect:
  min_records: 7
