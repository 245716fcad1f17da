# yaml-language-server: $schema=../docs/config.schema.json
# A shop that has categories, paginated listings and a page for each product.
seeds: [https://shop.example.com/]
scope:
  exclude: [/cart*, /checkout*, "*sort=*"]
expect: {min_records: 1, max_failures: 5%}    # exits 1 if the site has changed or blocks us
rules:
  - name: listing
    match: /category/*
    follow:
      - css: .products a
        carry: {category: h1}                 # adds the heading of the listing to each product
      - {css: a.next, pagination: true}       # the next page adds no depth
  - name: product
    match: /product/*
    gone_if: .discontinued
    fields:
      name: h1
      price: {css: [.sale-price, .price], type: price, required: true}
      photo: {css: img.photo, attr: src, type: url}
      grams: {label: 重量, type: int}
      specs: {css: table.specs, pairs: true}
      reviews: {css: .reviews li, all: true}
    follow: []                                # follows no links from a product page
