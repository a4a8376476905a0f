// At least two a's and at least two b's.
alphabet "a" "b"
out = #"a" >= 2 && #"b" >= 2
