package main

// findings open the page, by subject. Each was read in the tool's journal.
var findings = []finding{
	{"kubectl", "invalid-selector-change-deletes-nothing", "`apply --force` deletes and recreates a workload even when its new manifest is invalid."},
	{"kubectl", "claim-is-never-recreated-to-shrink", "`apply --force` deletes a claim, and so its data, to make it smaller."},
	{"kubectl", "string-data-key-is-removed", "A key that leaves a Secret's `stringData` stays in the Secret."},
	{"kubectl", "udp-port-joins-tcp-port", "A client-side apply succeeds without adding a UDP port that has the number of a TCP one."},
	{"kubectl", "numbers-keep-their-digits", "A client-side apply rounds a custom resource's integers above 2^53."},
	{"helm", "dry-run-meets-validation", "`--dry-run=server` succeeds for manifests that the server would refuse."},
	{"helm", "namespace-in-use-is-not-pruned", "A Namespace that leaves the chart is deleted, with all that others have in it."},
	{"helm", "string-data-key-is-removed", "A key that leaves a Secret's `stringData` stays in the Secret."},
	{"helm", "killed-release-is-finished", "After an upgrade is killed, the next one fails with \"another operation is in progress\"."},
	{"helm3", "one-unavailable-of-one-is-not-ready", "`--wait` says ready when no pod is, if `maxUnavailable` allows for all of them."},
	{"helm3", "ready-condition-is-awaited", "`--wait` does not wait for custom resources."},
	{"helm3", "failed-delete-is-reported", "An upgrade succeeds though it could not delete an object that left the chart."},
	{"helm3", "misspelt-field-is-refused", "A misspelt field is dropped, and the release succeeds."},
	{"flux-ssa", "invalid-service-is-not-recreated", "With force, an object whose new manifest is invalid is deleted, and cannot be created again."},
	{"flux-ssa", "webhook-denial-is-no-reason-to-recreate", "With force, a webhook's denial can be taken for an immutable field, and the object deleted."},
	{"flux-ssa", "misspelt-field-is-refused", "A misspelt field can be dropped without an error."},
	{"cli-utils", "nothing-is-pruned-after-a-failure", "It prunes even after an apply has failed."},
	{"cli-utils", "fields-of-a-custom-resource", "With pruning off, it refuses a custom resource whose CRD is in the inventory and not in this apply."},
	{"cli-utils", "namesakes-are-distinct", "An object with a very long name makes its inventory invalid, which fails the apply."},
	{"kstatus", "new-on-delete-set-is-not-ready", "A new StatefulSet with `OnDelete` is Current before any pod runs."},
}
