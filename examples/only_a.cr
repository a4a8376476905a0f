// a+: no b so far.
alphabet "a" "b"
out = historically("a")
