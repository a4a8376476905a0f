// More a's than b's.
alphabet "a" "b"
out = #"a" > #"b"
