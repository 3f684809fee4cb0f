package config

// Integrations are the settings of the tools that reach other services.
type Integrations struct {
	TavilyAPIKey string `json:"tavilyApiKey" env:"TAVILY_API_KEY" secret:"true"`
	BraveAPIKey  string `json:"braveApiKey" env:"BRAVE_API_KEY" secret:"true"`
	ExaAPIKey    string `json:"exaApiKey" env:"EXA_API_KEY" secret:"true"`
	SearxngURL   string `json:"searxngUrl" env:"SEARXNG_URL"`
	BrowserPath  string `json:"browserPath" env:"AUTOCLAW_BROWSER_PATH" trust:"always"`

	SMTPHost string `json:"smtpHost" env:"SMTP_HOST" trust:"smtpPass"`
	SMTPPort Number `json:"smtpPort" env:"SMTP_PORT" trust:"smtpPass"`
	SMTPUser string `json:"smtpUser" env:"SMTP_USER"`
	SMTPPass string `json:"smtpPass" env:"SMTP_PASS" secret:"true"`
	SMTPFrom string `json:"smtpFrom" env:"SMTP_FROM"`

	FeishuWebhook   string `json:"feishuWebhook" env:"FEISHU_WEBHOOK" secret:"true" trust:"feishuSecret"`
	FeishuKeyword   string `json:"feishuKeyword" env:"FEISHU_KEYWORD"`
	FeishuSecret    string `json:"feishuSecret" env:"FEISHU_SECRET" secret:"true"`
	DingtalkWebhook string `json:"dingtalkWebhook" env:"DINGTALK_WEBHOOK" secret:"true" trust:"dingtalkSecret"`
	DingtalkKeyword string `json:"dingtalkKeyword" env:"DINGTALK_KEYWORD"`
	DingtalkSecret  string `json:"dingtalkSecret" env:"DINGTALK_SECRET" secret:"true"`
	WecomWebhook    string `json:"wecomWebhook" env:"WECOM_WEBHOOK" secret:"true"`
	WecomKeyword    string `json:"wecomKeyword" env:"WECOM_KEYWORD"`
	SlackWebhook    string `json:"slackWebhook" env:"SLACK_WEBHOOK" secret:"true"`
	SlackKeyword    string `json:"slackKeyword" env:"SLACK_KEYWORD"`

	ImageAPIKey  string `json:"imageApiKey" secret:"true"`
	ImageBaseURL string `json:"imageBaseUrl" trust:"imageApiKey"`
	ImageModel   string `json:"imageModel"`
	ImageSize    string `json:"imageSize"`
	ImageQuality string `json:"imageQuality"`
	ImageStyle   string `json:"imageStyle"`
	ImageN       Number `json:"imageN"`

	MCPServers map[string]MCPServer `json:"mcpServers" trust:"always"`
}

// MCPServer is a command that speaks MCP on its standard input, or an address.
type MCPServer struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
}
