//go:build acceptance

package acceptance

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"indexer/test/rig"
)

var screenshots = flag.String("screenshots", "", "a directory for pictures of the console")

// A page is a tab of a headless Chromium of its own. An uncaught error, or a refusal by the page's security policy, fails the test.
type page struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, address string) page {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU,
		// The pages must need nothing from anywhere else.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() { closeTab(); stop(); listening.Wait() })
	rig.Must(t, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Source == "security" || strings.Contains(m.Text, "ERR_NAME_NOT_RESOLVED") {
				t.Errorf("the browser says: %s", m)
			}
		}
	})
	p := page{t, ctx}
	p.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(address))
	return p
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, time.Minute)
	defer cancel()
	rig.Must(p.t, chromedp.Do(ctx, steps...))
}

func evaluate[T any](p page, format string, args ...any) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	rig.Must(p.t, err)
	return value
}

func (p page) click(selector string) {
	p.t.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

// submit replaces the text of an input, and presses Enter.
func (p page) submit(selector, text string) {
	p.t.Helper()
	p.do(chromedp.WaitVisible(chromedp.CSS(selector)))
	evaluate[string](p, `document.querySelector(%q).value = ""`, selector)
	p.do(chromedp.SendKeys(chromedp.CSS(selector), text+"\r"))
}

// text returns what a user sees of an element, with single spaces.
func (p page) text(selector string) string {
	p.t.Helper()
	return strings.Join(strings.Fields(evaluate[string](p, `(e => e?.checkVisibility() ? e.innerText : "")(document.querySelector(%q))`, selector)), " ")
}

func (p page) await(selector string, parts ...string) {
	p.t.Helper()
	rig.Eventually(p.t, func() error {
		shown := p.text(selector)
		for _, part := range parts {
			if !strings.Contains(shown, part) {
				return fmt.Errorf("%s shows %q, without %q", selector, shown, part)
			}
		}
		return nil
	})
}

// look checks that the page fits a phone and a desktop.
func (p page) look(name string) {
	p.t.Helper()
	for _, width := range []int64{360, 1280} {
		p.do(chromedp.EmulateViewport(width, 900))
		if over := evaluate[int](p, "document.documentElement.scrollWidth - document.documentElement.clientWidth"); over > 0 {
			p.t.Errorf("%s is %d pixels wider than a window of %d", name, over, width)
		}
		if *screenshots != "" {
			evaluate[string](p, `document.querySelector("#notice").textContent = ""`) // It would float in the middle of the picture.
			picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
			rig.Must(p.t, err)
			rig.Must(p.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, width)), picture, 0o600))
		}
	}
}
