"""The sorts of table that are generated.

A recipe is its weight and its columns. A column is fields joined by +, and ? leaves one out of half
the tables. After @ stands what the field belongs to, or several to choose from: 0 a wide class, 1
the family, 2 the thing, 3 the row. Members of a family differ in some field with a !.
"""

NAMED = [
    (8, "given@2! initial@2? surname@1 flag@2? born@2? house@1? street@1? town@0? postcode@1? "
        "phone@12? email@12? serial@2? category@02?"),
    (5, "given@2!+initial@2?+surname@1 born@2? house@1+street@1 town@0? postcode@1? phone@112? "
        "email@12? small@2? serial@2?"),
    (3, "given@2! surname@1 house@1+street@1 town@0? postcode@1? phone@1? email@1?"),
    (2, "surname@1+flag@2!+given@12+given@2?! flag@2 small@2 serial@1 amount@1? category@0? "
        "small@1?"),
    (2, "given@2!+surname@2! proper@1+form@1? category@2? phone@12? email@2? town@0? amount@2?"),
    (6, "given@2! surname@2! born@2? town@2? postcode@2? category@2? flag@2? year@2?"),
    (3, "proper@1+noun@1?+form@1?+town@2?! house@2!+street@2 town@012 phone@2? postcode@2? "
        "category@1? url@1? place@2?"),
    (2, "proper@2!+noun@2?+form@2? house@1+street@1? town@0? phone@12? category@2? amount@2?"),
    (3, "title@2! authors@2 title@0 year@1 small@1? small@1? pages@2? prose@2? serial@2? flag@0?"),
    (3, "title@1+series@2?! authors@1 title@02 year@12! pages@2! small@12? prose@12? url@2?"),
    (4, "title@2! given@1+surname@1 title@1? small@2? amount@2? year@1? category@0?"),
    (2, "title@1+series@2! proper@1? year@12? amount@2? tags@1? category@1? url@2?"),
    (5, "brand@0+proper@1?+noun@01+model@12!+series@2?!+series@12?+noun@0?+features@1?+series@0? "
        "brand@0? amount@23? series@2? prose@1? category@0?"),
    (4, "brand@0+noun@0+word@1+series@2!+series@2?!+features@12+model@2? amount@3? brand@0? "
        "model@2?"),
    (4, "proper@2!+noun@0? place@2 town@1? category@0? amount@2?"),
    (1, "title@12 url@2! tags@2? date@2?"),
    (2, "title@2? prose@2!+prose@1? date@2? category@0?"),
    (1, "vector@2! title@2? category@0?"),
    (3, "alias@2! category@0?"),
    (3, "proper@2!+noun@0?+noun@0?+form@2?+town@2?"),
    (2, "noun@0+noun@12?+word@0?+town@2!+noun@0?"),
    (2, "year@2!+town@1+noun@12?!+noun@0+noun@0?"),
    (2, "given@2!+initial@2?+surname@12!+noun@0?"),
    (2, "title@12!+series@2?!+noun@0?"),
]  # fmt: skip
"""Things with names, which several sources may describe."""
OFFERED = [
    (3, "brand@0+word@01+noun@0+model@12!+series@2?!+series@1?+features@1+features@0?"),
    (3, "brand@0+word@1+series@2!+noun@0+features@1+model@2? amount@3 brand@0? series@2? "
        "prose@3? category@0?"),
    (2, "brand@0+word@0+model@2!+features@1+series@1+model@0+series@01 brand@0 model@0 series@0 "
        "series@1 series@01? amount@1? category@0? small@1?"),
    (1, "title@2!+given@1+surname@1+year@2?+features@0 amount@3? category@0? serial@2?"),
]  # fmt: skip
"""Goods that many sellers describe, each in words of their own."""
LISTED = [
    (3, "series@2!+house@1+street@1 town@0 postcode@1? amount@2? small@2?"),
    (2, "house@1+street@1+series@2! town@0? postcode@1?"),
    (2, "house@2!+street@1+town@1? postcode@1? category@0? amount@2? place@2?"),
    (4, "brand@0 word@1+model@2!+series@2? category@1 small@12 small@1? amount@12 amount@12? "
        "date@12?"),
    (3, "proper@2!+noun@0? town@1 proper@1? postcode@1 serial@1? place@12? town@0 category@0?"),
    (2, "district@2! town@1 place@112? town@0 category@0? amount@2?"),
    (6, "serial@2! model@01 brand@0 year@12? small@1? small@01? category@0? category@1? amount@1?"),
    (2, "initial@2?+surname@2+category@0?+serial@2?! date@2! amount@2"),
    (4, "date@2! proper@1+noun@1? amount@112 category@1? serial@12? title@1? flag@2?"),
    (2, "time@2! serial@1 category@2 amount@2? url@12? category@0?"),
    (4, "date@2! category@0 town@12 town@12? small@2 small@2? model@12? amount@2?"),
    (2, "proper@1 year@2! amount@2 amount@12? category@1? small@12? town@1?"),
    (2, "proper@2?! year@12! amount@2 amount@2 amount@12 small@12 small@2 amount@2? small@1? "
        "amount@2? category@1? flag@1?"),
]  # fmt: skip
"""Registers, events and measurements, whose rows come twice only by being entered again."""
SERIAL = [
    (3, "noun@0?+count@2!+fixed@0?+proper@1+fixed@0? town@0? postcode@1? amount@12?"),
    (3, "house@1?+street@1+fixed@0?+count@2! town@0? postcode@1?"),
    (2, "proper@1+fixed@0+noun@0?+series@2! category@0? amount@12?"),
    (2, "title@1+count@2!+count@2! category@0? year@12? small@2?"),
    (4, "title@1+sequel@2! given@1?+surname@1 category@0? year@12? pages@2?"),
    (2, "proper@1+fixed@0?+year@2!+noun@0? town@0? category@0?"),
    (3, "given@2! given@1?+surname@1 house@1+street@1 flag@12? born@1? phone@1?"),
    (1, "given@2!+surname@1 house@1+street@1 town@0? born@1?"),
]  # fmt: skip
"""Tidy lists whose members differ in one word or number, and whose copies in one slip."""
ANY = "proper title category category flag small amount amount date year serial model tags town"
"""Fields that any table may have besides."""
OF_ROWS = "source source source category date date serial amount small"
"""Fields that say how a row came about, and nothing of its thing."""
