// At least five a's: the simplest threshold.
alphabet "a" "b"
out = #"a" >= 5
