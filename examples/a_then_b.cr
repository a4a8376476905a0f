// a*b*: no a comes after a b.
alphabet "a" "b"
out = historically("a" -> #"b" == 0)
