name: demo
seeds: [http://127.0.0.1:8000/]         # `crawler demo` puts its own address here
politeness: {per_host: 4, delay: 0}     # fine for one's own server; the defaults are gentler
rules:
  - name: listing
    match: /category/*
    follow:
      - {css: .products a, carry: {category: h1}}
      - {css: a.next, pagination: true}
  - name: product
    match: /product/*
    fields:
      name: h1
      price: {css: .price, type: price, required: true}
      grams: {label: 重量, type: int}
      photo: {css: img.photo, attr: src, type: url}
      reviews: {css: .reviews li, all: true}
