package inquiries

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/refusal"
)

// pinWork fixes the reverts and files that every candidate carries.
func (p *preparation) pinWork(ctx context.Context, older, newer string) error {
	// The job's own revisions were named by an administrator.
	trusted := resolver{mirror: p.mirror}
	for _, revision := range p.Spec.Revert {
		if _, err := trusted.resolve(ctx, "revert", revision); err != nil {
			return err
		}
	}
	p.Spec.Revert, p.named = trusted.named, append(p.named, trusted.named...)

	patches, err := patches(ctx, p.mirror, p.Spec)
	if err != nil {
		return err
	}
	overlays, err := p.overlays(ctx, newer)
	if err != nil {
		return err
	}
	scripts, err := p.scripts(ctx, older, newer)
	if err != nil {
		return err
	}
	p.Spec.Files = slices.Concat(patches, overlays, scripts)
	if err := cmp.Or(p.pinSparse(ctx, older, newer), p.Spec.Validate()); err != nil {
		return err
	}
	return p.checkCommand(ctx, newer)
}

func patches(ctx context.Context, mirror *git.Mirror, spec job.Spec) ([]job.File, error) {
	var files []job.File
	for _, name := range spec.Patch {
		at := slices.IndexFunc(spec.Files, func(f job.File) bool { return f.Role == job.Patch && f.Path == name })
		if at < 0 {
			return nil, refusal.Invalid("patch", "patch %q came without its content; send it in files, as the command line does", name)
		}
		if err := mirror.CheckPatch(ctx, spec.Files[at].Content); err != nil {
			return nil, refusal.Invalid("patch", "patch %q: %v", name, err)
		}
		files = append(files, spec.Files[at])
	}
	return files, nil
}

// overlays returns each overlay's files as the caller sent them, or else as the newer end has them.
func (p *preparation) overlays(ctx context.Context, newer string) ([]job.File, error) {
	var files []job.File
	for _, overlay := range p.Spec.Overlay {
		overlay, before := path.Clean(overlay), len(files)
		for _, file := range p.Spec.Files {
			if file.Role == job.Overlay && (overlay == "." || strings.HasPrefix(file.Path+"/", overlay+"/")) {
				files = append(files, file)
			}
		}
		if len(files) > before {
			continue
		}
		committed, err := p.mirror.Files(ctx, newer, overlay)
		if err != nil {
			return nil, err
		}
		if len(committed) == 0 {
			return nil, refusal.Invalid("overlay", "overlay %q is neither in this folder nor in commit %s; write its path from the repository's root", overlay, plain.Short(newer))
		}
		for _, file := range committed {
			files = append(files, job.File{Role: job.Overlay, Path: file.Path, Mode: file.Mode, Content: file.Content})
		}
	}
	return files, nil
}

// checkCommand refuses a command that cannot exist, where no phase before it could make it.
func (p *preparation) checkCommand(ctx context.Context, newer string) error {
	if p.Spec.Runner == job.ByHand {
		return nil
	}
	spec, program := p.Spec, p.Spec.Command[0]
	verbose := slices.ContainsFunc(spec.Command, func(word string) bool { return strings.HasPrefix(word, "-v") || strings.HasPrefix(word, "-json") })
	if spec.Test != "" && len(spec.Command) > 1 && program == "go" && spec.Command[1] == "test" && !verbose {
		return refusal.Invalid("test", "go test does not name the tests that pass, so %s would seem absent; add -v to the command", spec.Test)
	}
	setsPath := slices.ContainsFunc(spec.Env, func(v string) bool { return strings.HasPrefix(v, "PATH=") })
	if spec.Runner != job.Local || spec.Build != "" || spec.Setup != "" || len(spec.Patch) > 0 || setsPath {
		return nil
	}
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		return p.checkScript(ctx, newer, program)
	}
	if _, err := exec.LookPath(program); err != nil {
		remedy := cmp.Or(shellRemedy(program), "install it, or give its path, as in ./"+path.Base(program))
		return refusal.Invalid("command", "command %q is not found or cannot be run; %s", program, remedy)
	}
	if script := spec.Interpreted(); script != "" {
		return p.checkScript(ctx, newer, script)
	}
	return nil
}

// checkScript refuses a relative path that is neither carried nor in the newer end.
func (p *preparation) checkScript(ctx context.Context, newer, script string) error {
	name := path.Clean(script)
	if slices.ContainsFunc(p.Spec.Files, func(f job.File) bool { return f.Path == name }) {
		return nil
	}
	if _, outside := git.CleanPath(name); outside == nil {
		if may, err := p.mirror.MayHave(ctx, newer, name); may || err != nil {
			return err
		}
	}
	remedy := cmp.Or(shellRemedy(script), "check its path, or make it with --build")
	return refusal.Invalid("command", "command %q is neither in commit %s nor in this folder; %s", script, plain.Short(newer), remedy)
}

// shellRemedy is for a program's name that looks like a whole line for a shell.
func shellRemedy(program string) string {
	switch {
	case strings.ContainsAny(program, "&|;<>$*"):
		return "only a shell can run such a line, so put sh -c before it"
	case strings.Contains(program, " "):
		return "give its words apart, or put sh -c before it"
	}
	return ""
}

// withValues gives each variable that has only a name its value in this process.
func withValues(variables []string) ([]string, error) {
	variables = slices.Clone(variables)
	for i, name := range variables {
		if strings.Contains(name, "=") {
			continue
		}
		value, ok := os.LookupEnv(name)
		if !ok {
			return nil, refusal.Invalid("env", "env %s is not set; export it, or write %[1]s=VALUE", name)
		}
		variables[i] = name + "=" + value
	}
	return variables, nil
}

func checkSecrets(spec job.Spec) error {
	if spec.RepoToken != "" && os.Getenv(spec.RepoToken) == "" {
		return refusal.Invalid("repo_token", "repo_token names %s, which is not set where bisectd runs; export it there", spec.RepoToken)
	}
	for _, name := range spec.Secret {
		if _, ok := os.LookupEnv(name); !ok && !spec.Runner.Remote() && !spec.IsSetting(name) {
			return refusal.Invalid("secret", "secret %s is not set where bisectd runs; export it there", name)
		}
	}
	return nil
}

// outsideFiles returns the digest of each file that the job names by an absolute path.
func outsideFiles(spec job.Spec) (map[string]string, error) {
	digests := map[string]string{}
	spec.Explain = "" // No run that counts depends on it.
	for _, name := range slices.Concat(spec.Command, spec.ShellWords()) {
		if _, value, joined := strings.Cut(name, "="); joined && !filepath.IsAbs(name) {
			name = value // As in --config=/etc/bench.yaml.
		}
		if info, err := os.Stat(name); err != nil || !filepath.IsAbs(name) || !info.Mode().IsRegular() {
			continue
		}
		digest, err := fileDigest(name)
		if err != nil {
			return nil, fmt.Errorf("cannot tell whether %s has changed since earlier runs: %w", name, err)
		}
		digests[name] = digest
	}
	return digests, nil
}

func fileDigest(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), err
}
