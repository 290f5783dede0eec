package web

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"

	"bisectd/internal/refusal"
)

const htmlType = "text/html; charset=utf-8"

// templates holds a set for each page: its own file, and those in shared/.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/shared/*.html"))
	names, _ := fs.Glob(files, "templates/*.html") // The pattern is valid.
	sets := map[string]*template.Template{}
	for _, name := range names {
		sets[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return sets
})

// frame is what surrounds a page's content, and differs from one reader to the next.
type frame struct {
	Page   any
	Reader reader
	// Section is the first part of the page's path.
	Section string
	Content template.HTML
	// Version is that of the content, for a page that is kept current.
	Version string
}

// execute runs one of the templates that a page's file defines.
func execute(page, name string, data any) ([]byte, error) {
	var text bytes.Buffer
	err := templates()[page].ExecuteTemplate(&text, name, data)
	return text.Bytes(), err
}

// writePage answers with a whole page that does not change by itself.
func writePage(w http.ResponseWriter, r *http.Request, status int, page string, data any) error {
	content, err := execute(page, "content", data)
	if err != nil {
		return err
	}
	return framed(w, r, status, page, frame{Page: data, Content: template.HTML(content)})
}

func framed(w http.ResponseWriter, r *http.Request, status int, page string, f frame) error {
	f.Reader = readerOf(r)
	f.Section, _, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	text, err := execute(page, "layout", f)
	if err == nil {
		newBody(htmlType, text).write(w, r, status)
	}
	return err
}

func sendJSON(w http.ResponseWriter, r *http.Request, document any) error {
	text, err := json.Marshal(document)
	if err == nil {
		newBody("application/json", text).write(w, r, http.StatusOK)
	}
	return err
}

// taken leads on from a form that was accepted, and tells draft.js to forget what was typed.
func taken(w http.ResponseWriter, next string) error {
	http.SetCookie(w, &http.Cookie{Name: "bisectd_taken", Value: "yes", Path: "/", SameSite: http.SameSiteLaxMode})
	return moved(next)
}

// download answers with a file that the browser saves and never shows.
func download(w http.ResponseWriter, r *http.Request, name, kind string, content []byte) {
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	newBody(kind, content).write(w, r, http.StatusOK)
}

// body is an answer that is compressed once, however many get it.
type body struct {
	kind   string
	plain  []byte
	zipped func() []byte
}

func newBody(kind string, plain []byte) body {
	return body{kind, plain, sync.OnceValue(func() []byte {
		var zipped bytes.Buffer
		// The level is valid, and a buffer takes every write.
		writer, _ := gzip.NewWriterLevel(&zipped, gzip.BestSpeed)
		_, _ = writer.Write(plain)
		_ = writer.Close()
		return zipped.Bytes()
	})}
}

func (b body) write(w http.ResponseWriter, r *http.Request, status int) {
	content := b.plain
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		content = b.zipped()
	}
	w.Header().Add("Vary", "Accept-Encoding")
	w.Header().Set("Content-Type", b.kind)
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	w.WriteHeader(status)
	_, _ = w.Write(content) // The reader has left.
}

func versionOf(content []byte) string { return fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)) }

// pathID reads a number from the request's path.
func pathID(r *http.Request, name string) (int64, error) {
	id, err := strconv.ParseInt(r.PathValue(name), 10, 64)
	if err != nil || id < 1 {
		return 0, refusal.NotFound("%q is not the number of anything; check the link", r.PathValue(name))
	}
	return id, nil
}

// queryInt reads a whole number from the query, or returns otherwise.
func queryInt(r *http.Request, name string, otherwise int) int {
	if n, err := strconv.ParseInt(r.FormValue(name), 10, 32); err == nil {
		return int(n)
	}
	return otherwise
}
