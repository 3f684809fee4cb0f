package cli

// examples are what --help shows first. A test checks their flags.
func examples() map[string][]string {
	return map[string][]string{
		"autoclaw": {
			`autoclaw setup`,
			`autoclaw "Make the tests pass" -y -n --verify "go test ./..."`,
			`autoclaw batch tasks.jsonl -y -c 8`,
		},
		"autoclaw batch": {
			`echo '{"id": "disk", "task": "Save df as usage.txt", "verify": "test -s usage.txt"}' > tasks.jsonl`,
			`autoclaw batch tasks.jsonl -y -c 8`,
			`autoclaw batch tasks.jsonl -y -c 8 --resume`,
			`autoclaw batch tickets.xlsx --task 'Sum up: {{text}}' --tools none --sample 20 --table out.xlsx`,
		},
		"autoclaw worker": {
			`autoclaw worker --queue nats://HOST -y -c 8`,
			`autoclaw batch tasks.jsonl --queue nats://HOST`,
		},
		"autoclaw show": {
			`autoclaw show`,
			`autoclaw show tasks.results.jsonl disk`,
		},
		"autoclaw report": {
			`autoclaw report tasks.results.jsonl --watch`,
			`autoclaw report tasks.results.shard-*.jsonl -o all.jsonl --html report.html`,
		},
		"autoclaw approve": {
			`autoclaw approve tasks.results.jsonl`,
			`autoclaw approve tasks.results.jsonl deploy`,
			`autoclaw batch tasks.jsonl --ask-later --resume`,
		},
		"autoclaw apply": {
			`autoclaw batch tasks.jsonl -y -c 8 --isolate`,
			`autoclaw apply tasks.results.jsonl --branch 'fix/{{id}}'`,
		},
		"autoclaw render": {
			`autoclaw render card.html -o card.png`,
			`autoclaw render invoice.html --data orders.csv --group-by order -o 'out/{{order}}.pdf'`,
		},
		"autoclaw gate": {`autoclaw gate 'git reset --hard'`},
	}
}
