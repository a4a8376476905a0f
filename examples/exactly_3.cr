// Exactly three a's.
alphabet "a" "b"
out = #"a" == 3
