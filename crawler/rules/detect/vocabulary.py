"""The words that shops use around a product, in the most common languages of online trade.

The patterns read text in NFKC form, in which a full-width colon is an ordinary one.
"""

import re


def _any_word(words: str, others: str = "") -> str:
    """Join whole words with the words of scripts that have no spaces."""
    return rf"(?:\b(?:{words})(?![^\W\d])|{others})" if others else rf"\b(?:{words})(?![^\W\d])"


def _label(words: str, others: str = "") -> re.Pattern[str]:
    """Return a pattern for a label at the end of a text."""
    return re.compile(_any_word(words, others) + r"[\s:.*]*\Z", re.IGNORECASE)


_PRICE = "price|prix|preis|precio|prezzo|preço|prijs|pris|cena|hinta|ár|preț|pret|fiyatı?|цена|ціна|τιμή|giá|harga|מחיר"
PRICE_LABEL = _label(f"{_PRICE}|السعر", "[价價]格?|価格|가격|판매가|ราคา")
CURRENT_PRICE_LABEL = _label(
    "now|only|(?:sale|our|special|your|deal|current|offer) price|jetzt|nur|ahora|por|maintenant|teraz|nu",
    "(?:现|現|促销|促銷|特|秒杀|活动|活動|优惠|優惠|折后|抢购|售)[价價]|券后|\\d ?折|税込|할인가",
)
FORMER_PRICE_LABEL = _label(
    r"was|rrp|msrp|m\.?r\.?p|list|reg|regularly|originally|compare at|(?:list|old|original|retail|previous) price"
    r"(?: was)?|uvp|statt|vorher|unverb\. preisempf|antes|precio (?:anterior|recomendado|normal)|pvpr|avant"
    r"|au lieu de|prix (?:conseillé|initial|barré)|ancien prix|prezzo (?:consigliato|di listino)|anziché|adviesprijs"
    r"|(?:stara|původní|pôvodná|běžná) cena|старая цена|ord\.? ?pris|førpris",
    "(?:原|市场|市場|定|吊牌|划线|参考|參考|专柜|建议零售|建議售|门市)[价價]|优惠前"
    "|定価|(?:参考|通常|希望小売)価格|정가|소비자가",
)
OTHER_AMOUNT_BEFORE = _label(
    r"(?:save|saving|savings)(?: up to)?|discount|shipping|delivery|postage|over|above|spend|orders? of|deposit"
    r"|(?:payments?|instal+ments?) of|as low as|\d+ ?x(?: de)?|cuotas(?: sin interés)? de|fois|sparen|ersparnis"
    r"|versand(?:kosten)?|économisez|économies?|livraison|dès|dont|ahorr[oa]s?|envío|economize|frete|acima de"
    r"|risparmi[oa]?|spedizione|oszczędzasz|dostawa|ušetříte|ušetríte|экономия|скидка|доставка",
    "[省减減满滿返券]|优惠|運費|运费|邮费|快递|定金|订金|首付|月供|每期|期 ?[x×]?|宅配|送料|배송비|적립금?",
)
OTHER_AMOUNT_AFTER = re.compile(
    r"[\s*]*(?:(?:/|per |a |par |pro |al |por )\s?(?:\d+ ?)?"
    + _any_word("mo|mth|month|week|wk|mois|monat|mes|mês|mese|kg|g|l|ml|oz|ounce|fl|count|100", "[月期]")
    + r"|[x×] ?\d+ ?(?:期|mo|rat)|\(?"
    + _any_word(
        r"off|discount|shipping|delivery|monthly|mtl|rabatt|versand|de (?:réduction|descuento|desconto)"
        r"|ex(?:cl\w*)?\.? (?:vat|tax|btw|gst)|ht|netto|bez dph|sin iva",
        "优惠券|券|包邮|免运|免運",
    )
    + ")",
    re.IGNORECASE,
)
BUY = re.compile(
    _any_word(
        r"add(?: item)? to (?:my |shopping )?(?:cart|bag|basket|trolley|order)|buy (?:it )?now|buy|pre-?order(?: now)?"
        r"|in den (?:warenkorb|einkaufswagen)|(?:jetzt )?kaufen|ajouter au panier|acheter|comprar|acquista|compra"
        r"|(?:añadir|agregar) a(?:l| la) (?:carrito|carro|cesta|bolsa)|adicionar (?:ao|à) (?:carrinho|cesto|sacola)"
        r"|aggiungi al carrello|in (?:de |het )?winkel(?:wagen|mand)\w*|do koszyka|kup teraz|do košíku|do košíka"
        r"|koupit|kúpiť|kosárba|adaug[aă] [iî]n co[sșş]|sepete ekle|köp|kjøp|køb"
        r"|i (?:varu|handle|indkøbs)?k[ou]r[gv]\w*|ostoskoriin|в корзину|купить|купити|купи|στο καλάθι|thêm vào giỏ"
        r"|mua ngay|beli|keranjang|הוס\w+ לסל|[أإا]ض\w+ (?:إلى ال|لل)سلة",
        "(?:[加放][入到至进]|添加)(?:购物|購物)[车車袋篮]|(?:立即|马上|立刻|直接)(?:购买|購買|抢购|订购)"
        "|カートに(?:入れる|追加)|かごに|購入手続き|장바구니 ?담기|구매하기|바로 ?구매|ใส่ตะกร้า|ซื้อเลย",
    ),
    re.IGNORECASE,
)
OUT_OF_STOCK = re.compile(
    _any_word(
        r"out of stock|sold out|not in stock|(?:currently|temporarily) unavailable|no longer available|ausverkauft"
        r"|nicht (?:mehr )?(?:verfügbar|lieferbar|auf lager|vorrätig)|épuisé|rupture de stock|indisponible|agotado"
        r"|sin stock|no disponible|esgotado|indisponível|esaurito|non disponibile|uitverkocht|niet (?:op voorraad"
        r"|leverbaar)|niedostępny|vyprodáno|vypredané|nedostupn\w+|není skladem|slut i lager|udsolgt|utsolgt"
        r"|stoc epuizat|tükendi|stokta yok|нет в наличии|немає в наявності|hết hàng|stok habis|אזל",
        r"[库庫]存量?[: ]{0,2}0(?!\d)|\b0 (?:in stock|available)|[无無缺][货貨]|没有货"
        "|[库庫]存不足|售罄|售完|已下架|补货中|在庫切れ|在庫なし|売り切れ|품절",
    ),
    re.IGNORECASE,
)
IN_STOCK = re.compile(
    _any_word(
        "in stock|auf lager|sofort lieferbar|en stock|em estoque|em stock|disponibilità immediata|op voorraad|skladem"
        "|skladom|[ip]å? lager|în stoc|в наличии|в наявності|còn hàng",
        r"[有现現][货貨]|[库庫]存充足|(?:[库庫]存量?|仅剩|僅剩|残り)[: ]{0,2}[1-9]|在庫あり|only [1-9]\d* left",
    ),
    re.IGNORECASE,
)
# An offer to write when the product is back has the words "in stock", but does not say that it is.
STOCK_ALERT = re.compile(
    _any_word(r"when|once|notify|wenn|sobald|lorsque|quand|cuando|quando|zodra", "[货貨][时時后後]|通知|提醒"),
    re.IGNORECASE,
)
_CODE = r"\)?[\s:#.]{1,5}(?P<code>[A-Za-z0-9][A-Za-z0-9_./-]{1,38}[A-Za-z0-9])(?![A-Za-z0-9@]|[_./-]\w)"
_NUMBER = r"(?:code|number|no|nr|id|ref|#)"
SKU = re.compile(
    _any_word(
        rf"sku(?: ?{_NUMBER})?|asin|(?:product|item|article|art|stock|catalog(?:ue)?|cat|web|ad|post|listing)\.?[ -]?"
        rf"{_NUMBER}|artikel-?(?:nummer|nr)|(?:bestell|produkt|vare)-?(?:nummer|nr)|r[ée]f(?:[ée]rence|er[eê]ncia)?"
        r"(?: produit)?|c[óo]d(?:igo|ice|e)?\.?(?: (?:d[eo]l? )?(?:produ[ci]?to|produit|produs|art\w+|prodotto))?"
        r"|k[óo]d (?:produktu|towaru|zboží|tovaru)|(?:produkta|preces) kods|prekės kodas|tootekood|tuotenumero"
        r"|cikkszám|(?:ürün|stok) kodu|артикул|арт|код(?: товар[ау]| продукта)?|κωδικός(?: προϊόντος)?|מק\"ט"
        r"|קוד מוצר|mã (?:sp|sản phẩm)",
        "(?:商品|产品|產品)(?:编号|編號|编码|編碼|货号|貨號|番号|コード)|[货貨][号號]|品番|상품 ?(?:번호|코드)|รหัสสินค้า",
    )
    + _CODE,
    re.IGNORECASE,
)
MODEL = re.compile(
    _any_word(rf"(?:model|style|part|mfr|modell|modelo|modèle)(?: ?{_NUMBER})?|mpn|модель", "型[号號番]") + _CODE,
    re.IGNORECASE,
)
_BARCODE = _any_word(r"(?:ean|gtin|isbn|upc|jan)(?:-?1[034]\b)?(?: code)?|barcode|штрих-?код", "条形?码|條碼")
GTIN = re.compile(_BARCODE + r"\)?[\s:#.]{0,5}(?P<code>\d[\d-]{6,16}\d)(?!\d)", re.IGNORECASE)
# A barcode has no letters, so such a code under this label is the shop's own.
OWN_BARCODE = re.compile(
    _any_word("upc|ean|barcode", "条形?码|條碼") + r"(?=\W{1,6}[\d-]*[A-Z])" + _CODE, re.IGNORECASE
)
BRAND = re.compile(
    r"^(?:brand|manufacturer|marke|hersteller|marque|marca|merk|marka|značka|producent|бренд|производитель"
    r"|(?:商品|产品|產品)?品牌"
    r"|ブランド|メーカー|브랜드) ?[:\n]\s?(?P<name>[^\n:]{2,40})$",
    re.IGNORECASE | re.MULTILINE,
)
DESCRIPTION = re.compile(
    r"^(?:(?:product )?description|about this (?:item|product)|(?:produkt)?beschreibung|descripción|descrição"
    r"|descrizione|(?:om|be)schrijving|opis|popis|описание|(?:商品|产品|產品)?(?:描述|介绍|介紹|详情|詳情|简介|説明)):?"
    r"\n(?:[^\n]{1,19}\n){0,3}(?P<text>[^\n]{20,})",
    re.IGNORECASE | re.MULTILINE,
)
HOME = re.compile(
    r"home(?: ?page)?|start(?:seite)?|accueil|in[ií]cio|página inicial|strona główna|úvod|domů|hem|forside|ana ?sayfa"
    r"|главная|головна|[首主][页頁]|(?:网站|商城)首页|ホーム|トップ|top|홈|trang chủ|דף הבית|الرئيسية"
    r"|(?:all )?products|shop|(?:全部|所有)商品|back\b.*",
    re.IGNORECASE,
)
